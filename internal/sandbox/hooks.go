package sandbox

import (
	"net/http"
	"slices"
	"sync"
)

// Outage is how every call of the protocol fails. Nothing executes during one.
// A positive value is an HTTP status.
type Outage int

// The outages.
const (
	NoOutage     Outage = 0
	Hang         Outage = -1 // no answer until the caller gives up
	Drop         Outage = -2 // the connection is closed
	Unauthorized Outage = http.StatusUnauthorized
	Throttled    Outage = http.StatusTooManyRequests
	Unavailable  Outage = http.StatusServiceUnavailable
)

// SetOutage starts an outage, or with NoOutage ends it.
func (s *Sandbox) SetOutage(outage Outage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = outage
}

// Answer ends the silence about a key that was paid with pm_unknown or pm_stuck.
func (s *Sandbox) Answer(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byKey[key]; e != nil && e.Silent {
		e.Silent = false
		s.writeJournal(e)
	}
}

// Point is where in a send a Gate stands.
type Point int

// The points.
const (
	BeforeCommit Point = iota // the key is in use; the send executes on release, even if its caller has gone
	AfterCommit               // it has executed; only the answer waits
)

// AnyKey makes a Gate hold every send.
const AnyKey = ""

// Gate holds the sends that would execute. Replays pass.
type Gate struct {
	// Entered gives the key of each send as it is held, up to 16,384 unread.
	Entered <-chan string
	// Release lets held and later sends go on. It may be called again.
	Release func()

	point   Point
	key     string
	entered chan<- string
	open    chan struct{}
}

// Hold stops sends of key, or of AnyKey, until the gate's Release.
func (s *Sandbox) Hold(point Point, key string) *Gate {
	entered := make(chan string, 1<<14)
	g := &Gate{Entered: entered, point: point, key: key, entered: entered, open: make(chan struct{})}
	g.Release = sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.gates = slices.DeleteFunc(s.gates, func(other *Gate) bool { return other == g })
		close(g.open)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gates = append(s.gates, g)
	return g
}

func (s *Sandbox) pass(point Point, key string) {
	s.mu.Lock()
	gates := slices.Clone(s.gates)
	s.mu.Unlock()
	for _, g := range gates {
		if g.point != point || (g.key != AnyKey && g.key != key) {
			continue
		}
		select {
		case g.entered <- key:
		default:
		}
		select {
		case <-g.open:
		case <-s.life.Done():
		}
	}
}
