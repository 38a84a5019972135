package daemon

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func connect(t *testing.T, timeout time.Duration) (conn, peer net.Conn) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	peer, err = net.Dial("tcp", tcp.Addr().String())
	require.NoError(t, err)
	conn, err = stallListener{tcp, timeout}.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), peer.Close() })
	return conn, peer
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
