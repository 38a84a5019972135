package daemon

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func connect(t *testing.T, patience time.Duration) (conn, peer net.Conn) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	peer, err = net.Dial("tcp", tcp.Addr().String())
	require.NoError(t, err)
	conn, err = leanListener{tcp, patience}.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), peer.Close() })
	return conn, peer
}

func TestAReadObeysTheLatestDeadline(t *testing.T) {
	conn, peer := connect(t, time.Minute)
	read := func() error {
		_, err := conn.Read(make([]byte, 8))
		return err
	}
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
	require.ErrorIs(t, read(), os.ErrDeadlineExceeded, "set before the read")

	for _, later := range []time.Time{{}, time.Now().Add(time.Hour)} {
		require.NoError(t, conn.SetReadDeadline(later))
		_, err := peer.Write([]byte("hello"))
		require.NoError(t, errors.Join(err, read()))

		time.AfterFunc(10*time.Millisecond, func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) })
		require.ErrorIs(t, read(), os.ErrDeadlineExceeded, "set during the read")
	}
}

func TestAWriteToAPeerThatNeverReadsFails(t *testing.T) {
	conn, _ := connect(t, 100*time.Millisecond)
	var err error
	for err == nil {
		require.NoError(t, conn.SetWriteDeadline(time.Time{}))
		_, err = conn.Write(make([]byte, 1<<20))
	}
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestOnlyAWatchedRequestEndsWhenItsClientLeaves(t *testing.T) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	server := &http.Server{ConnContext: rememberConn, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		watched := r.URL.Path == "/watched"
		watchClient(r, watched)
		body, _ := io.ReadAll(r.Body)
		patience := 50 * time.Millisecond
		if watched {
			patience = time.Minute
		}
		select {
		case <-r.Context().Done():
			fmt.Fprintf(w, "[%s left]", body)
		case <-time.After(patience):
			fmt.Fprintf(w, "[%s stayed]", body)
		}
	})}
	go func() { _ = server.Serve(leanListener{tcp, time.Minute}) }()
	defer server.Close()

	client, err := net.DialTCP("tcp", nil, tcp.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	defer client.Close()
	const request = "POST /%s HTTP/1.1\r\nHost: test\r\nContent-Length: 1\r\n\r\n%s"
	_, err = fmt.Fprintf(client, request+request, "quick", "a", "watched", "b")
	require.NoError(t, errors.Join(err, client.CloseWrite()))
	answers, err := io.ReadAll(client)
	require.NoError(t, err)
	require.Regexp(t, `(?s)\[a stayed\].*\[b left\]`, string(answers))
}
