// Package postgres runs a private PostgreSQL server for development, tests and benchmarks.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// Options describes a server. The zero value is a throwaway one on a free port.
type Options struct {
	// Dir keeps the cluster and its password from one Start to the next.
	// If empty, the data lasts until Stop.
	Dir string
	// Port is on 127.0.0.1. Zero picks a free one.
	Port uint16
	// Settings are server parameters, such as "shared_buffers".
	Settings map[string]string
}

// Server is a PostgreSQL server that ends with this process, however that ends.
// URL is safe for concurrent use; the other methods are not.
type Server struct {
	config  embedded.Config
	running *embedded.EmbeddedPostgres
	url     string
	scratch *scratch
}

// Start runs the installed PostgreSQL, or a downloaded one if there is none.
// The context bounds only the start, so that callers can finish their writes after an interrupt.
func Start(ctx context.Context, opts Options) (*Server, error) {
	scratch, err := newScratch()
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	s := &Server{scratch: scratch}
	if s.config, err = configure(opts, scratch.path); err == nil {
		err = s.launch(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w", err), scratch.remove())
	}
	s.url = s.running.ConnectionURL()
	s.config = s.config.Port(s.running.GetPort())
	return s, nil
}

func configure(opts Options, scratch string) (embedded.Config, error) {
	config := embedded.DefaultConfig()
	if opts.Dir == "" {
		opts.Dir = scratch
	}
	data, password, err := openDir(opts.Dir)
	if err != nil {
		return config, err
	}
	version, binaries, err := pickBinaries(data, scratch)
	if err != nil {
		return config, err
	}
	self, err := os.Executable()
	if err != nil {
		return config, err
	}
	if isRoot() {
		account, err := unprivileged()
		if err != nil {
			return config, err
		}
		config = config.RunAs(account)
	}
	settings := map[string]string{"max_connections": "500"}
	maps.Copy(settings, opts.Settings)
	return config.Version(version).Provider(binaries).Supervisor(self).
		Storage(embedded.Storage{WorkDir: scratch, DataDir: data}).
		Port(uint32(opts.Port)).Password(password).StartParameters(settings).
		StartTimeout(5 * time.Minute).StopTimeout(time.Minute), nil
}

func (s *Server) launch(ctx context.Context) error {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	s.running = embedded.NewDatabase(s.config)
	return s.running.StartContext(life)
}

// URL connects to the "postgres" database as the superuser. It holds across Restart.
func (s *Server) URL() string { return s.url }

// Log is the end of the server's log.
func (s *Server) Log() string { return s.running.Logs() }

// PID is the postmaster's process id.
func (s *Server) PID() (int, error) {
	text, err := os.ReadFile(filepath.Join(s.running.Info().DataDir, "postmaster.pid"))
	if err != nil {
		return 0, fmt.Errorf("PostgreSQL is not running: %w", err)
	}
	first, _, _ := strings.Cut(string(text), "\n")
	return strconv.Atoi(first)
}

// Crash ends every server process at once, with no checkpoint and no flush of
// buffers. The next Restart has to recover from the write-ahead log.
func (s *Server) Crash() error {
	pid, err := s.PID()
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil {
		return fmt.Errorf("crash PostgreSQL: %w", err)
	}
	<-s.running.Done()
	return nil
}

// Restart shuts the server down if it is running, then starts it on the same data and port.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.running.Close(); err != nil {
		return err
	}
	return s.launch(ctx)
}

// Stop shuts the server down and waits for it. It may be called again, or after Crash.
func (s *Server) Stop() error {
	return errors.Join(s.running.Close(), s.scratch.remove())
}
