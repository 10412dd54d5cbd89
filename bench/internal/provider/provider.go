// Package provider is a payment provider that costs as little CPU as it can, since it shares the
// machine with what is measured. It speaks the http protocol's payment calls and counts charges.
package provider

import (
	"context"
	"encoding/json"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// Payment methods that are not charged at once.
const (
	Decline = "pm_decline"
	Process = "pm_process"
)

// Record is a payment in the protocol's form.
type Record struct {
	ID          string `json:"id"`
	Key         string `json:"key"`
	Status      string `json:"status"`
	AmountMinor int64  `json:"amount_minor"`
	Currency    string `json:"currency"`
}

// Stats counts from the last POST /reset. GET /stats returns it.
type Stats struct {
	Charges       int // keys that moved money
	Repeats       int // sends of a key that was already known
	Calls         int // sends and lookups
	PeakPerSecond int // the most calls in any second
	Notifications int // posts to /hooks, which stands in for an ERP
}

type server struct {
	mu      sync.Mutex
	latency time.Duration
	records map[string]Record
	recent  []time.Time // the calls of the last second
	stats   Stats
}

// Serve answers until ctx ends. POST /latency takes a duration as its body.
func Serve(ctx context.Context, listener net.Listener) error {
	s := &server{records: map[string]Record{}}
	failed := make(chan error, 1)
	go func() { failed <- fasthttp.Serve(listener, s.handle) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (s *server) handle(c *fasthttp.RequestCtx) {
	if path := string(c.Path()); path == "/payments" {
		s.pay(c)
	} else if key, ok := strings.CutPrefix(path, "/payments/"); ok {
		s.lookUp(c, key)
	} else {
		s.control(c, path)
	}
}

func (s *server) pay(c *fasthttp.RequestCtx) {
	var req struct {
		Record
		Method string `json:"payment_method"`
	}
	if err := json.Unmarshal(c.PostBody(), &req); err != nil || req.Key == "" {
		c.SetStatusCode(fasthttp.StatusBadRequest)
		return
	}
	s.mu.Lock()
	latency := s.latency
	s.mu.Unlock()
	arrived := time.Now()
	time.Sleep(latency)

	s.mu.Lock()
	s.countCall(arrived)
	record, known := s.records[req.Key]
	if known {
		s.stats.Repeats++
	} else {
		record = req.Record
		record.ID = "ch_" + req.Key
		switch req.Method {
		case Decline:
			record.Status = "declined"
		case Process:
			record.Status = "processing"
		default:
			record.Status = "succeeded"
			s.stats.Charges++
		}
		s.records[req.Key] = record
	}
	s.mu.Unlock()
	reply(c, record)
}

func (s *server) lookUp(c *fasthttp.RequestCtx, key string) {
	s.mu.Lock()
	s.countCall(time.Now())
	record, known := s.records[key]
	s.mu.Unlock()
	if !known {
		c.SetStatusCode(fasthttp.StatusNotFound)
		return
	}
	reply(c, record)
}

func (s *server) countCall(at time.Time) {
	s.recent = append(s.recent, at)
	for at.Sub(s.recent[0]) >= time.Second {
		s.recent = s.recent[1:]
	}
	s.stats.Calls++
	s.stats.PeakPerSecond = max(s.stats.PeakPerSecond, len(s.recent))
}

func (s *server) control(c *fasthttp.RequestCtx, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch path {
	case "/hooks":
		s.stats.Notifications++
	case "/stats":
		reply(c, s.stats)
	case "/reset":
		s.latency, s.records, s.recent, s.stats = 0, map[string]Record{}, nil, Stats{}
	case "/latency":
		var err error
		if s.latency, err = time.ParseDuration(string(c.PostBody())); err != nil {
			c.SetStatusCode(fasthttp.StatusBadRequest)
		}
	case "/readyz":
	default:
		c.SetStatusCode(fasthttp.StatusNotFound)
	}
}

func reply[T Record | Stats](c *fasthttp.RequestCtx, body T) {
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(body); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
