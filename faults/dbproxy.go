package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"time"
)

const commitCutsPerMille = 10 // in each direction

// preparesCommit finds the name under which pgx prepares a COMMIT, and which it sends from then on.
var preparesCommit = regexp.MustCompile(`(stmtcache_[0-9a-f]+)\x00COMMIT\x00`)

// commitFinder recognises the chunks of one connection's requests that carry a COMMIT.
func commitFinder() func([]byte) bool {
	var prepared []byte
	return func(chunk []byte) bool {
		if !bytes.Contains(chunk, []byte("COMMIT\x00")) {
			return bytes.Contains(chunk, []byte("commit\x00")) || prepared != nil && bytes.Contains(chunk, prepared)
		}
		match := preparesCommit.FindSubmatch(chunk)
		if match != nil {
			prepared = bytes.Clone(match[1])
		}
		return match == nil
	}
}

// dbProxy stands between the instances and PostgreSQL. It loses a COMMIT, delivers one
// after its sender has been cut off, or loses the reply to one.
type dbProxy struct {
	*weather
	database string
	conns    sync.WaitGroup
	ambush   atomic.Pointer[func()]
	still    sync.Mutex // held during an ambush, so that no further commit reaches the server
}

// atNextWrite runs fn when the server next confirms a commit of new rows, before the instance
// hears of it. That is the worst moment for a crash: nothing later has flushed the log.
func (p *dbProxy) atNextWrite(ctx context.Context, fn func() error) error {
	done := make(chan error, 1)
	p.ambush.Store(new(func() { done <- fn() }))
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	case <-time.After(patience):
	}
	if p.ambush.Swap(nil) == nil {
		return <-done
	}
	return cmp.Or(ctx.Err(), errors.New("no commit of new rows reached the database"))
}

// serve returns once the listener is closed and ctx has ended.
func (p *dbProxy) serve(ctx context.Context, listener net.Listener) {
	defer p.conns.Wait()
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.conns.Go(func() { p.join(ctx, client) })
	}
}

func (p *dbProxy) join(ctx context.Context, client net.Conn) {
	defer hangUp(client)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.database)
	if err != nil {
		return // it has crashed
	}
	defer hangUp(server)
	defer context.AfterFunc(ctx, func() { hangUp(client) })()
	p.conns.Go(func() {
		defer hangUp(client)
		if p.pipe(server, client, p.committed) != nil {
			p.count(repliesCut)
		}
	})
	unsent := p.pipe(client, server, commitFinder())
	if unsent == nil {
		return
	}
	if p.count(commitsCut); p.roll(2) == 0 {
		hangUp(client)
		sleep(ctx, p.upTo(500*time.Millisecond))
		_, _ = server.Write(unsent) // if this fails the COMMIT is lost, which is the other fault
	}
}

// committed recognises the server's CommandComplete message for a COMMIT.
func (p *dbProxy) committed(chunk []byte) bool {
	if !bytes.Contains(chunk, []byte("C\x00\x00\x00\x0bCOMMIT\x00")) {
		return false
	}
	if p.ambush.Load() != nil && bytes.Contains(chunk, []byte("INSERT 0 ")) {
		if fn := p.ambush.Swap(nil); fn != nil {
			p.still.Lock()
			defer p.still.Unlock()
			(*fn)()
		}
	}
	return true
}

// pipe copies until either side ends, or until it cuts at a marked chunk, which it returns.
func (p *dbProxy) pipe(from, to net.Conn, marked func([]byte) bool) []byte {
	buffer := make([]byte, 64<<10)
	for first := true; ; first = false {
		n, err := from.Read(buffer)
		if err != nil {
			return nil
		}
		if marked(buffer[:n]) && p.strikes(commitCutsPerMille) {
			return buffer[:n]
		}
		if !first { // a dying server waits a minute for the greeting of a connection that it has accepted
			p.awaitAmbush()
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return nil
		}
	}
}

func (p *dbProxy) awaitAmbush() {
	p.still.Lock()
	defer p.still.Unlock()
}

// hangUp may be called more than once, so its error means nothing.
func hangUp(conn net.Conn) { _ = conn.Close() }
