package stripetest

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// Fault is something that goes wrong with one request.
type Fault string

// The faults.
const (
	NoFault      Fault = ""
	LoseRequest  Fault = "lose_request"  // the connection dies before anything runs
	LoseResponse Fault = "lose_response" // it runs, then the connection dies
	Hang         Fault = "hang"          // it runs, and no reply comes while the client waits
	Stall        Fault = "stall"         // it holds its key, and runs only once the client has left
	Crash        Fault = "crash"         // nothing runs, and a 500 is stored under the key
	CrashAfter   Fault = "crash_after"   // it runs, and a 500 is stored under the key
	KeyInUse     Fault = "key_in_use"    // 409, as if a twin were running
	Unauthorized Fault = "unauthorized"  // 401
	RateLimited  Fault = "rate_limited"  // 429
	Invalid      Fault = "invalid"       // 400, as for a bad parameter
)

// Inject queues faults for the next requests to one endpoint, one each.
func (s *Server) Inject(call Call, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[call] = append(s.faults[call], faults...)
}

type hold struct{ entered, released chan struct{} }

// Hold makes the attempt's next confirm or refund stop, with its key in use, until release.
func (s *Server) Hold(attemptID string) (entered <-chan struct{}, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := hold{entered: make(chan struct{}), released: make(chan struct{})}
	s.holds[attemptID] = h
	return h.entered, sync.OnceFunc(func() { close(h.released) })
}

func (s *Server) waitIfHeld(req Request) {
	if req.Call != Confirm && req.Call != CreateRefund {
		return
	}
	s.mu.Lock()
	h, held := s.holds[req.Attempt]
	delete(s.holds, req.Attempt)
	s.mu.Unlock()
	if held {
		close(h.entered)
		<-h.released
	}
}

// ExpireKeys forgets every idempotency key, as a day's wait would.
func (s *Server) ExpireKeys() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.keys)
}

// arrive records a request and picks its fault.
func (s *Server) arrive(req *Request) Fault {
	s.mu.Lock()
	req.Attempt = attemptOf(metadata(req.form))
	if in := s.intents[req.id]; in != nil {
		req.Attempt = attemptOf(in.Metadata)
	} else if r := s.refunds[req.id]; r != nil {
		req.Attempt = attemptOf(r.Metadata)
	}
	s.requests = append(s.requests, *req)
	queue := s.faults[req.Call]
	if len(queue) > 0 {
		s.faults[req.Call] = queue[1:]
	}
	s.mu.Unlock()
	switch {
	case len(queue) > 0:
		return queue[0]
	case s.options.Plan != nil:
		return s.options.Plan(*req)
	}
	return NoFault
}

func (s *Server) suffer(ctx context.Context, fault Fault, req Request, run endpoint) reply {
	switch fault {
	case LoseRequest:
		panic(http.ErrAbortHandler)
	case Unauthorized:
		return fail(http.StatusUnauthorized, apiError{Type: "invalid_request_error", Message: "Invalid API Key provided: " + Token})
	case RateLimited:
		return fail(http.StatusTooManyRequests, apiError{Type: "invalid_request_error", Code: "rate_limit"})
	case KeyInUse:
		return keyInUse()
	case Invalid:
		return invalid("parameter_unknown")
	}
	key, answer := s.claimKey(req)
	if key != nil {
		s.waitIfHeld(req)
		if fault == Stall {
			<-ctx.Done()
		}
		s.change(func() {
			if fault != Crash {
				answer = run(req)
			}
			if fault == Crash || fault == CrashAfter {
				answer = serverError()
			}
			key.answer = &answer
			if answer.unsaved {
				delete(s.keys, req.Key)
			}
		})
	}
	if fault == Hang {
		<-ctx.Done()
	}
	if fault == Hang || fault == LoseResponse {
		panic(http.ErrAbortHandler)
	}
	return answer
}

type storedKey struct {
	request string
	since   time.Time
	answer  *reply // nil while the first request runs
}

// claimKey gives leave to run the request, or else the reply that its key dictates.
func (s *Server) claimKey(req Request) (*storedKey, reply) {
	claim := &storedKey{request: req.Path + "?" + req.form.Encode(), since: time.Now()}
	if req.Key == "" {
		return claim, reply{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, window := s.keys[req.Key], s.options.KeyWindow
	switch {
	case key == nil || (window > 0 && time.Since(key.since) > window):
		s.keys[req.Key] = claim
		return claim, reply{}
	case key.answer == nil:
		return nil, keyInUse()
	case key.request != claim.request:
		return nil, fail(http.StatusBadRequest, apiError{Type: "idempotency_error"})
	}
	replay := *key.answer
	replay.replayed = true
	if replay.status != http.StatusOK {
		replay.shouldRetry = "false"
	}
	return nil, replay
}

func keyInUse() reply {
	return fail(http.StatusConflict, apiError{Type: "invalid_request_error", Code: "idempotency_key_in_use"})
}
