package main

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"payonce/faults/check"
)

const (
	attemptIDLength = 35
	callsPerMille   = 80
	// Faults come in spells: a key that has met one is likely to meet another.
	repeatsPerMille                       = 450
	hookLossPerMille, hookRepeatsPerMille = 200, 100
)

// network carries one provider's calls and webhooks badly, and notes what it saw.
type network struct {
	*weather
	life  context.Context // deliveries outlive the requests that cause them
	name  string
	bank  http.Handler
	fleet *fleet

	mu      sync.Mutex
	sends   map[string][]check.Send
	told    map[string]check.News
	unlucky map[string]bool
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // its sender was killed
	}
	key := r.Header.Get("Idempotency-Key")
	request := r.Clone(n.life)
	request.Body = io.NopCloser(bytes.NewReader(body))
	execute := func() { n.bank.ServeHTTP(httptest.NewRecorder(), request) }
	struck, again := n.arrive(r, key, body)
	if !struck {
		n.bank.ServeHTTP(w, request)
		return
	}
	n.count(callsSpoiled)
	switch roll := n.roll(100); {
	case again && n.roll(2) == 0: // a refusal that must not be taken for the fate of the earlier send
		respond(w, http.StatusUnauthorized, refusal)
		return
	case roll < 18: // the request is lost
	case roll < 42: // the response is lost
		execute()
	case roll < 52: // the response never comes
		execute()
		sleep(r.Context(), 2*callTimeout)
	case roll < 64: // the request arrives long after its sender gave up, at a provider that heeds no deadline
		n.count(callsLate)
		request.Header.Del("Request-Deadline")
		n.deliver(n.life, n.upTo(6*callTimeout), execute)
	case roll < 76: // it is slow, and may or may not be in time
		done := make(chan struct{})
		answer := httptest.NewRecorder()
		n.deliver(n.life, n.upTo(3*callTimeout/2), func() {
			defer close(done)
			n.bank.ServeHTTP(answer, request)
		})
		select {
		case <-done:
			maps.Copy(w.Header(), answer.Header())
			respond(w, answer.Code, answer.Body.String())
			return
		case <-r.Context().Done():
		}
	case roll < 84:
		execute()
		respond(w, http.StatusBadGateway, "<html>Bad gateway</html>")
		return
	case roll < 92:
		respond(w, http.StatusServiceUnavailable, "<html>Unavailable</html>")
		return
	case roll < 99:
		respond(w, http.StatusUnauthorized, refusal)
		return
	default: // rare, since it slows the whole account
		respond(w, http.StatusTooManyRequests, refusal)
		return
	}
	panic(http.ErrAbortHandler)
}

// refusal reads as an error in each provider's format.
const refusal = `{"error":{"type":"invalid_request_error"},"errorCode":"000","errorType":"security"}`

func respond(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the caller may have been killed
}

// arrive notes a request that can move money, and reports whether a fault strikes, and if it is the second in a row.
func (n *network) arrive(r *http.Request, key string, body []byte) (struck, again bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	path := r.URL.Path
	if r.Method != http.MethodPost ||
		!strings.HasSuffix(path, "/payments") && !strings.HasSuffix(path, "/refunds") && !strings.HasSuffix(path, "/confirm") {
		return n.strikes(callsPerMille), false
	}
	id := key[:min(len(key), attemptIDLength)]
	expires, _ := time.Parse(time.RFC3339, r.Header.Get("Request-Deadline")) // zero where the protocol has none
	n.sends[id] = append(n.sends[id], check.Send{Request: key + " " + string(body), Arrived: time.Now(), Expires: expires})
	again = n.unlucky[id] && n.strikes(repeatsPerMille)
	n.unlucky[id] = again || n.strikes(callsPerMille)
	return n.unlucky[id], again
}

// webhook loses, repeats or delays a delivery. One that is not lost is retried until it gets a 2xx.
func (n *network) webhook(id string, news check.News, header http.Header, body []byte) {
	copies := 1
	switch {
	case n.strikes(hookLossPerMille):
		n.count(hooksLost)
		return
	case n.strikes(hookRepeatsPerMille):
		n.count(hooksRepeated)
		copies++
	}
	for range copies {
		var delay time.Duration
		if n.strikes(700) {
			delay = n.upTo(4 * callTimeout)
		}
		n.deliver(n.life, delay, func() {
			post := call{method: http.MethodPost, path: "/provider-webhooks/" + tenant + "/" + n.name, header: header, body: body}
			if _, err := n.fleet.insist(n.life, post); err == nil {
				n.mu.Lock()
				defer n.mu.Unlock()
				n.told[id] |= news
			}
		})
	}
}

func (n *network) testimony() (map[string][]check.Send, map[string]check.News) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.sends), maps.Clone(n.told)
}
