//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
)

func TestTheBuiltBinary(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(openDir(t), "payonce")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Run("recovers from kill -9 in mid-call", func(t *testing.T) { testKill(t, binary) })
	t.Run("dev keeps its data and leaves no process", func(t *testing.T) { testDev(t, binary) })
}

func testKill(t *testing.T, binary string) {
	t.Parallel()
	const callTimeout, inFlight, accepted = 5 * time.Second, 8, 30
	bank, file := apptest.NewSandbox(t), filepath.Join(t.TempDir(), "payonce.yaml")
	settings := fmt.Sprintf("call_timeout: %s, max_in_flight: %d", callTimeout, inFlight)
	require.NoError(t, os.WriteFile(file, []byte("tenants: {acme: {providers: {bank: "+bank.Provider(settings)+"}}}"), 0o600))
	common := []string{"--config", file, "--database-url", pgtest.URL(t)}
	serve := func() (*process, string) {
		p := launch(t, binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, common...)...)
		return p, "http://" + p.printed(`"msg":"serving","address":"([^"]+)"`)
	}
	doomed, url := serve()
	token, err := exec.CommandContext(t.Context(), binary,
		append([]string{"token", "create", "--tenant", "acme", "--role", "client", "--name", "erp"}, common...)...).Output()
	require.NoError(t, err)
	erp := &apptest.Client{T: t, URL: url, Token: strings.TrimSpace(string(token))}

	// At the kill, some calls have executed, some are about to, and the rest wait for a slot.
	var ids []string
	var gates []*sandbox.Gate
	methods, states := []string{"pm_ok", "pm_decline"}, []string{"succeeded/confirmed", "failed/declined"}
	pay := func() { ids = append(ids, erp.Pay(fmt.Sprint(len(ids)), methods[len(ids)%2], "").ID) }
	for _, point := range []sandbox.Point{sandbox.AfterCommit, sandbox.BeforeCommit} {
		gate := bank.Hold(point, sandbox.AnyKey)
		gates = append(gates, gate)
		for range inFlight / 2 {
			pay()
			<-gate.Entered
		}
	}
	for len(ids) < accepted {
		pay()
	}
	require.Error(t, doomed.end(syscall.SIGKILL))
	killed := time.Now()
	for _, gate := range gates {
		gate.Release()
	}

	revived, url := serve()
	var last time.Time
	for i, id := range ids {
		a := erp.At(url).Await(id, states[i%2])
		require.Equal(t, 1-i%2, bank.Charges(id))
		if a.ResolvedAt.After(last) {
			last = a.ResolvedAt
		}
	}
	t.Logf("the last attempt was resolved %s after the kill, with a call_timeout of %s", last.Sub(killed).Round(time.Millisecond), callTimeout)
	require.NoError(t, revived.end(syscall.SIGTERM))
}

func testDev(t *testing.T, binary string) {
	t.Parallel()
	data := openDir(t)
	var first wire.Attempt
	for _, replayed := range []string{"", "true"} {
		dev := launch(t, binary, "dev", "--listen", "127.0.0.1:0", "--data", data)
		erp := &apptest.Client{T: t, URL: dev.printed(`running at (\S+),`), Token: dev.printed(`client token \(erp\) +(\S+)`)}
		res := erp.Do("POST /payment-attempts", dev.printed(`-d '(.+)'`), "Idempotency-Key: first")
		require.Equal(t, replayed, res.Header.Get("Idempotent-Replayed"))
		settled := erp.Await(apptest.Expect[wire.Attempt](res, http.StatusAccepted).ID, "succeeded/confirmed")
		if first.ID == "" {
			first = settled
		}
		require.Equal(t, first, settled)

		require.Greater(t, len(processesIn(t, data)), 1, "payonce and PostgreSQL are seen while they run")
		require.NoError(t, dev.end(syscall.SIGINT))
		require.Empty(t, processesIn(t, data))
	}
}

// openDir can be entered by the user that PostgreSQL runs as when the tests run as root.
func openDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	return dir
}

// processesIn lists the command lines that name dir.
func processesIn(t *testing.T, dir string) (lines []string) {
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	require.NoError(t, err)
	for _, file := range files {
		if line, err := os.ReadFile(file); err == nil && bytes.Contains(line, []byte(dir)) {
			lines = append(lines, string(line))
		}
	}
	return lines
}

type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string
}

func launch(t *testing.T, binary string, args ...string) *process {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), binary, args...), output: output.Name()}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	require.NoError(t, p.cmd.Start())
	require.NoError(t, output.Close())
	t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			t.Log("killed after a failure:", p.cmd.Wait(), p.read())
		}
	})
	return p
}

func (p *process) read() string {
	text, err := os.ReadFile(p.output)
	require.NoError(p.t, err)
	return string(text)
}

// printed waits for output that matches, and returns its one group.
func (p *process) printed(pattern string) string {
	var match []string
	wanted := regexp.MustCompile(pattern)
	apptest.Until(p.t, func() (bool, string) {
		match = wanted.FindStringSubmatch(p.read())
		return match != nil, "never printed " + pattern
	})
	return match[1]
}

func (p *process) end(signal syscall.Signal) error {
	require.NoError(p.t, p.cmd.Process.Signal(signal))
	return p.cmd.Wait()
}
