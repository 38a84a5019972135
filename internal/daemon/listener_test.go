package daemon

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWriteToAPeerThatNeverReadsFails(t *testing.T) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	peer, err := net.Dial("tcp", tcp.Addr().String())
	require.NoError(t, err)
	defer peer.Close()
	conn, err := stallListener{tcp, 100 * time.Millisecond}.Accept()
	require.NoError(t, err)
	defer conn.Close()

	for err == nil {
		require.NoError(t, conn.SetWriteDeadline(time.Time{}))
		_, err = conn.Write(make([]byte, 1<<20))
	}
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
