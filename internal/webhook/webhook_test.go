package webhook_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/webhook"
)

// fakeNetwork opens no socket. It resolves every name alike, and gives every request one answer.
type fakeNetwork struct {
	resolved []string
	answer   string
	dialled  []string
}

func (n *fakeNetwork) guard(t *testing.T, allowed ...string) webhook.Guard {
	networks, err := webhook.ParseNetworks(allowed)
	require.NoError(t, err)
	return webhook.Guard{
		Allowed: networks,
		Resolve: func(context.Context, string, string) (addresses []netip.Addr, _ error) {
			for _, text := range n.resolved {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			if addresses == nil {
				return nil, errors.New("no such host")
			}
			return addresses, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			n.dialled = append(n.dialled, address)
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					_, _ = io.Copy(io.Discard, request.Body)
					_, _ = io.WriteString(far, "HTTP/1.1 "+n.answer+"\r\nContent-Length: 0\r\n\r\n")
				}
			}()
			return near, nil
		},
	}
}

func send(t *testing.T, guard webhook.Guard, url string) error {
	return guard.Send(t.Context(), webhook.Request{URL: url, Secret: webhook.NewSecret(), ID: "msg_1", Body: []byte("{}")})
}

func TestPrivateAddressesAreNeverDialled(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255",
		"::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::1",
	} {
		network := &fakeNetwork{resolved: []string{address}, answer: "200 OK"}
		for _, url := range []string{"http://receiver.test/hook", "http://" + net.JoinHostPort(address, "80")} {
			assert.ErrorContains(t, network.guard(t).CheckURL(t.Context(), url), "TEMPER_WEBHOOK_NETWORKS", address)
			assert.ErrorIs(t, send(t, network.guard(t), url), webhook.ErrPrivate, address)
		}
		assert.Empty(t, network.dialled, address)
	}
}

func TestOnlyTheCheckedAddressIsDialled(t *testing.T) {
	network := &fakeNetwork{answer: "204 No Content"}
	require.NoError(t, network.guard(t).CheckURL(t.Context(), "http://receiver.test"), "a name may come to resolve later")
	network.resolved = []string{"10.0.0.7", "203.0.113.5"}
	require.NoError(t, send(t, network.guard(t), "http://receiver.test"))
	require.NoError(t, send(t, network.guard(t, "10.0.0.0/24"), "http://receiver.test:8000"))
	network.resolved = []string{"10.0.1.7"}
	require.ErrorIs(t, send(t, network.guard(t, "10.0.0.0/24"), "http://receiver.test"), webhook.ErrPrivate)
	assert.Equal(t, []string{"203.0.113.5:80", "10.0.0.7:8000"}, network.dialled)
}

func TestARedirectIsAFailureAndLeadsNowhere(t *testing.T) {
	for _, status := range []string{"302 Found", "307 Temporary Redirect"} {
		network := &fakeNetwork{resolved: []string{"203.0.113.5"}, answer: status + "\r\nLocation: http://10.0.0.7/"}
		err := send(t, network.guard(t), "http://receiver.test/secret-path")
		require.ErrorContains(t, err, "redirects are not followed")
		assert.NotContains(t, err.Error(), "secret-path")
		assert.Equal(t, []string{"203.0.113.5:80"}, network.dialled)
	}
}

func TestTextStaysTextInSlack(t *testing.T) {
	summary := "<!channel> *bold* <https://elsewhere.test|Temper> " + strings.Repeat("é&", 3000)
	body, err := webhook.Message{Data: webhook.Data{Experiment: "button", Summary: summary}}.Body(webhook.Slack, "https://temper.test")
	require.NoError(t, err)
	var message struct {
		Text   string `json:"text"`
		Mrkdwn *bool  `json:"mrkdwn"`
		Blocks []struct {
			Text map[string]any `json:"text"`
		} `json:"blocks"`
	}
	require.NoError(t, json.Unmarshal(body, &message))
	assert.Regexp(t, `^button: &lt;!channel&gt; \*bold\* &lt;https://elsewhere.test\|Temper&gt; (é|&amp;)+…$`, message.Text)
	assert.Less(t, len(message.Text), 3000)
	assert.Equal(t, new(false), message.Mrkdwn)
	assert.Equal(t, map[string]any{"type": "plain_text", "text": message.Text, "emoji": false}, message.Blocks[0].Text)
	assert.Contains(t, string(body), "<https://temper.test/dashboard/experiments/button|Open in Temper>")
}

func TestAttemptsSpanNearlyThreeDays(t *testing.T) {
	var total time.Duration
	for failures := 1; failures < webhook.MaxAttempts; failures++ {
		total += webhook.Backoff(failures)
	}
	assert.InDelta(t, 66, total.Hours(), 3)
}
