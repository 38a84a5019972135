package directconn

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/nettest"
)

func pair(network string) (near, far net.Conn, err error) {
	listener, err := nettest.NewLocalListener(network)
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if near, err = net.Dial(network, listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	far, err = listener.Accept()
	return near, far, err
}

func TestItKeepsTheContractOfAConnection(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
				near, far, err := pair(network)
				if err != nil {
					return nil, nil, nil, err
				}
				return New(near), New(far), func() { _, _ = near.Close(), far.Close() }, nil
			})
		})
	}
}

func TestAResetIsAnErrorAndNotAnEnd(t *testing.T) {
	near, far, err := pair("tcp")
	require.NoError(t, err)
	require.NoError(t, far.(*net.TCPConn).SetLinger(0))
	require.NoError(t, far.Close())

	direct := New(near)
	_, err = direct.Read(make([]byte, 1))
	assert.ErrorIs(t, err, syscall.ECONNRESET)
	_, err = direct.Write([]byte("late"))
	assert.ErrorIs(t, err, syscall.EPIPE)
	require.NoError(t, direct.Close())
	_, err = direct.Read(make([]byte, 1))
	assert.ErrorIs(t, err, net.ErrClosed)
}
