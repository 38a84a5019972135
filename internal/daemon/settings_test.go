package daemon

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrustedProxiesAreAddressesOrNetworks(t *testing.T) {
	networks, err := Front{TrustedProxies: []string{"10.1.2.3/8", " 192.0.2.1", "::1", "none"}}.trustedNetworks()
	require.NoError(t, err)
	require.Len(t, networks, 3)
	for i, c := range []struct{ inside, outside string }{
		{"10.9.9.9", "11.0.0.1"}, {"192.0.2.1", "192.0.2.2"}, {"::1", "::2"},
	} {
		assert.True(t, networks[i].Contains(net.ParseIP(c.inside)), c.inside)
		assert.False(t, networks[i].Contains(net.ParseIP(c.outside)), c.outside)
	}
	_, err = Front{TrustedProxies: []string{"proxy"}}.trustedNetworks()
	assert.ErrorContains(t, err, `TEMPER_TRUSTED_PROXIES: "proxy" is not an address`)
}
