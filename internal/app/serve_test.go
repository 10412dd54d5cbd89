package app_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/app"
	"payonce/internal/app/apptest"
)

func TestTheListenerServesTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // lends its certificate, and a client that trusts it
	defer issuer.Close()
	instance := apptest.Start(t, bankConfig(apptest.NewSandbox(t), ""), func(o *app.Options) { o.TLS = issuer.TLS })

	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(instance.URL, "http", "https", 1)+"/readyz", nil)
	require.NoError(t, err)
	res, err := issuer.Client().Do(req)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	require.Equal(t, http.StatusOK, res.StatusCode)
}

func TestIdleConnectionsGiveWayWhenTheListenerIsFull(t *testing.T) {
	t.Parallel()
	const limit = 4
	instance := apptest.Start(t, bankConfig(apptest.NewSandbox(t), ""), func(o *app.Options) { o.MaxConnections = limit })
	var conns []net.Conn
	for range 5 * limit {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(instance.URL, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, conn.Close()) })
		require.NoError(t, conn.SetDeadline(time.Now().Add(apptest.Patience)))
		_, err = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: payonce\r\n\r\n")
		require.NoError(t, err)
		res, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, res.Body.Close())
		require.Equal(t, http.StatusOK, res.StatusCode)
		conns = append(conns, conn)
	}
	_, err := conns[0].Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}
