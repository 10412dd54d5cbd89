package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// instance is one `payonce serve`, on one address through all its lives.
type instance struct {
	fleet   *fleet
	address string
	log     *os.File

	turn    sync.Mutex // one fault at a time; guards the rest
	process *exec.Cmd
	exited  chan struct{}
	healthy atomic.Bool // an exit now is its own doing
}

// freeAddress picks from below the ephemeral range, where nothing takes the port while its owner is down.
func freeAddress(ctx context.Context) (*net.TCPAddr, error) {
	for range 100 {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 20000 + rand.IntN(12000)}
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String()); err == nil {
			return address, listener.Close()
		}
	}
	return nil, errors.New("no free port between 20000 and 32000")
}

// start returns once the instance is ready. As a service manager would, it restarts one that
// exits first, which an instance rightly does while the database is down.
func (in *instance) start(ctx context.Context) error {
	limit, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		process := in.fleet.command(ctx, "serve", "--config", in.fleet.config, "--listen", in.address)
		process.Stdout, process.Stderr = in.log, in.log
		if err := process.Start(); err != nil {
			return err
		}
		exited := make(chan struct{})
		in.process, in.exited = process, exited
		go func() {
			defer close(exited)
			if err := process.Wait(); in.healthy.Swap(false) && ctx.Err() == nil {
				in.fleet.witness.complain("P5", "an instance exited by itself (%v): see %s", err, in.log.Name())
			}
		}()
		if in.awaitReady(limit) {
			in.healthy.Store(true)
			return nil
		}
		if !sleep(limit, 200*time.Millisecond) {
			return fmt.Errorf("an instance did not become ready: see %s: %w", in.log.Name(), limit.Err())
		}
	}
}

func (in *instance) awaitReady(ctx context.Context) bool {
	for sleep(ctx, 30*time.Millisecond) {
		select {
		case <-in.exited:
			return false
		default:
		}
		if r := in.fleet.ask(ctx, in, call{method: http.MethodGet, path: "/readyz"}); r.status == http.StatusOK {
			return true
		}
	}
	return false
}

// end kills the process, if there is one, and waits for it.
func (in *instance) end() {
	if in.process != nil {
		in.healthy.Store(false)
		_ = in.process.Process.Kill() // it may have gone already
		<-in.exited
	}
}

func (in *instance) kill(ctx context.Context, down time.Duration) error {
	in.turn.Lock()
	defer in.turn.Unlock()
	in.end()
	sleep(ctx, down)
	return in.start(ctx)
}

func (in *instance) freeze(ctx context.Context, d time.Duration) error {
	in.turn.Lock()
	defer in.turn.Unlock()
	if err := in.process.Process.Signal(syscall.SIGSTOP); err != nil {
		return fmt.Errorf("freeze an instance (see %s): %w", in.log.Name(), err)
	}
	sleep(ctx, d)
	return in.process.Process.Signal(syscall.SIGCONT)
}
