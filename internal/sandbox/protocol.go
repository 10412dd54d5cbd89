package sandbox

import (
	"io"
	"net/http"
	"regexp"
)

const maxRequestBytes = 16 << 10

// validKey also keeps the report's cells from reading as formulas.
var validKey = regexp.MustCompile(`^\w[\w.:-]*$`)

// call is one request of the protocol.
type call struct {
	w    http.ResponseWriter
	r    *http.Request
	kind Kind
	key  string
	body []byte
}

func (c *call) fail(status int, code, message string) {
	if status == http.StatusTooManyRequests {
		c.w.Header().Set("Retry-After", "1")
	}
	writeJSON(c.w, status, failure{code, message})
}

// show answers with the entry's record, or with the failure given where it has none.
func (c *call) show(seen *entry, status int, code, message string) {
	switch {
	case seen.Silent:
		drop()
	case seen.Status == "":
		c.fail(status, code, message)
	default:
		writeJSON(c.w, http.StatusOK, seen.Record)
	}
}

// drop closes the connection without an answer.
func drop() { panic(http.ErrAbortHandler) }

// hang answers nothing until the caller gives up.
func (s *Sandbox) hang(c *call) {
	select {
	case <-c.r.Context().Done():
	case <-s.life.Done():
	}
	drop()
}

// protocol makes the checks that all calls share.
func (s *Sandbox) protocol(kind Kind, serve func(*call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		c := &call{w: w, r: r, kind: kind, key: r.PathValue("key"), body: body}
		if c.key == "" {
			c.key = r.Header.Get("Idempotency-Key")
		}
		s.mu.Lock()
		outage := s.outage
		s.mu.Unlock()
		switch {
		case outage == Hang:
			s.hang(c)
		case outage == Drop:
			drop()
		case outage != NoOutage:
			c.fail(int(outage), "outage", "the sandbox is simulating an outage")
		case !s.authorized(r):
			c.fail(http.StatusUnauthorized, "bad_token", "the bearer token is not the sandbox's")
		case err != nil:
			c.fail(http.StatusBadRequest, "bad_body", "the body is cut short, or over 16 KiB")
		case len(c.key) > 255 || !validKey.MatchString(c.key):
			c.fail(http.StatusBadRequest, "bad_key", "a key is 1 to 255 letters, digits and _.:-")
		default:
			serve(c)
		}
	}
}

func (s *Sandbox) lookup(c *call) {
	var seen entry
	s.mu.Lock()
	s.totals.Lookups++
	if e := s.byKey[c.key]; e != nil && e.Kind == c.kind {
		e.Lookups++
		s.wake(e)
		seen = *e
	}
	s.mu.Unlock()
	c.show(&seen, http.StatusNotFound, "not_found", "nothing has been executed under this key so far")
}

func (s *Sandbox) fence(c *call) {
	var seen entry
	s.mu.Lock()
	s.totals.Fences++
	if e := s.entryFor(c.key, c.kind); e != nil && e.Kind == c.kind {
		e.Fences++
		if e.Status == "" && !e.inFlight {
			e.Status, e.At = Fenced, now()
			s.changed(e)
		}
		seen = *e
	}
	s.mu.Unlock()
	c.show(&seen, http.StatusConflict, "key_in_use", "the key cannot be fenced now")
}
