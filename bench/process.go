package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	stats "github.com/shirou/gopsutil/v4/process"
)

// process is a child that serves HTTP on loopback.
type process struct {
	*client
	log     string
	stats   *stats.Process
	cancel  context.CancelFunc
	exited  chan struct{}
	exitErr error // valid once exited is closed
}

// spawn runs the command line made for a free address, and waits until it is ready.
func (l *lab) spawn(ctx context.Context, name string, env []string, command func(addr string) []string) (*process, error) {
	addr, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(l.logs, name+"-*.log")
	if err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(ctx)
	p := &process{client: newClient(addr), log: log.Name(), cancel: cancel, exited: make(chan struct{})}
	args := command(addr)
	cmd := exec.CommandContext(life, args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err = errors.Join(err, log.Close()); err != nil {
		cancel()
		return nil, err
	}
	go func() {
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()
	if p.stats, err = stats.NewProcessWithContext(ctx, int32(cmd.Process.Pid)); err == nil {
		err = p.awaitReady(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", name, err), p.stop())
	}
	return p, nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (p *process) awaitReady(ctx context.Context) error {
	return await(ctx, "readiness", func() (int, error) {
		select {
		case <-p.exited:
			return 0, errors.New("it exited")
		default:
		}
		if p.do(request{path: "/readyz", want: http.StatusOK}, nil) != nil {
			return 1, nil
		}
		return 0, nil
	})
}

func (p *process) stop() error {
	p.http.CloseIdleConnections()
	p.cancel()
	<-p.exited
	if p.exitErr == nil || errors.Is(p.exitErr, context.Canceled) {
		return nil
	}
	return fmt.Errorf("%w\n%s", p.exitErr, p.logTail())
}

func (p *process) logTail() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("the end of %s:\n%s", filepath.Base(p.log), text[max(0, len(text)-2000):])
}

// usage is a process's resident memory now and its CPU time so far.
type usage struct {
	megabytes float64
	cpu       time.Duration
}

func (p *process) usage(ctx context.Context) (usage, error) {
	memory, err := p.stats.MemoryInfoWithContext(ctx)
	if err != nil {
		return usage{}, err
	}
	times, err := p.stats.TimesWithContext(ctx)
	if err != nil {
		return usage{}, err
	}
	return usage{float64(memory.RSS) / 1e6, time.Duration((times.User + times.System) * float64(time.Second))}, nil
}

// await polls until nothing is left, and gives up after a minute with no change.
func await(ctx context.Context, what string, left func() (int, error)) error {
	last, changed := 0, time.Now()
	for {
		n, err := left()
		switch {
		case err != nil || n <= 0:
			return err
		case n != last:
			last, changed = n, time.Now()
		case time.Since(changed) > time.Minute:
			return fmt.Errorf("waiting for %s: %d left, and no progress for a minute", what, n)
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
