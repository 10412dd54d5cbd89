package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// The library runs each PostgreSQL program under a supervisor, which ends it when the
// owner's end of a pipe closes, as it does on kill -9. The library's own supervisor is a
// separate download and cannot be imported, so any binary that links this package acts as one.
func init() {
	if len(os.Args) != 2 || (os.Args[1] != "__supervise" && os.Args[1] != "__command") {
		return
	}
	code := 0
	if err := supervise(os.Args[1] == "__supervise"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	// os.Exit lingers for a second under the race detector, which is all that a readiness probe gets.
	syscall.Exit(code)
}

const supervisorProtocol = 1

type supervisorRequest struct {
	Protocol        int           `json:"protocol"`
	Binary          string        `json:"binary"`
	Args            []string      `json:"args"`
	Dir             string        `json:"data_dir"`
	ShutdownTimeout time.Duration `json:"shutdown_timeout"`
}

// supervise runs the server, or else one short command, until it or the owner ends.
func supervise(server bool) error {
	var req supervisorRequest
	if err := json.NewDecoder(os.Stdin).Decode(&req); err != nil {
		return err
	}
	if req.Protocol != supervisorProtocol {
		return fmt.Errorf("unknown supervisor protocol %d", req.Protocol)
	}
	cmd := exec.Command(req.Binary, req.Args...) //nolint:noctx // the pipe is its lifetime
	cmd.Dir, cmd.SysProcAttr = req.Dir, childAttributes()
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr // the library's log or its captured output
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		// A failed read means the owner is gone too, and a failed signal that the child is.
		_, _ = io.Copy(io.Discard, os.Stdin)
		if server {
			_ = cmd.Process.Signal(syscall.SIGINT) // fast shutdown
			time.Sleep(req.ShutdownTimeout)
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}()
	var err error
	if server {
		_, err = fmt.Printf(`{"protocol": %d, "pid": %d}`+"\n", supervisorProtocol, cmd.Process.Pid)
	}
	return errors.Join(err, cmd.Wait())
}
