package worker

import (
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"

	"payonce/internal/attempt"
)

const (
	firstRest = 2 * time.Second
	// maxRest bounds the wait between probes. Each probe is a real send that may turn ambiguous.
	maxRest = 30 * time.Second
)

var (
	errOutage    = errors.New("the provider did not answer")
	errNoVerdict = errors.New("the call says nothing about the provider's health")
)

// breaker stops sends during an outage, so that waiting attempts stay unsent and certain.
// The gate's lock guards it.
type breaker struct {
	circuit   *gobreaker.TwoStepCircuitBreaker[struct{}]
	rest      time.Duration
	restUntil time.Time
	probing   bool
}

// newBreaker never trips if failures is zero. It calls changed with the time to the next probe, or zero once closed.
func newBreaker(failures int, changed func(rest time.Duration)) *breaker {
	b := &breaker{}
	b.circuit = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     firstRest / 2, // restUntil is what holds it open
		ReadyToTrip: func(c gobreaker.Counts) bool { return failures > 0 && int(c.ConsecutiveFailures) >= failures },
		IsExcluded:  func(err error) bool { return errors.Is(err, errNoVerdict) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			switch to {
			case gobreaker.StateOpen:
				b.rest = min(max(firstRest, b.rest*3/2), maxRest)
				b.restUntil = time.Now().Add(b.rest)
				changed(b.rest)
			case gobreaker.StateClosed:
				b.rest = 0
				changed(0)
			case gobreaker.StateHalfOpen:
			}
		},
	})
	return b
}

func (b *breaker) mayAllow() bool {
	return b.rest == 0 || !b.probing && !time.Now().Before(b.restUntil)
}

// allow returns where to report the call's result, or nil if there must be no call.
func (b *breaker) allow() func(*attempt.Result) {
	done, err := b.circuit.Allow()
	if err != nil {
		return nil
	}
	probe := b.rest > 0
	b.probing = probe
	return func(r *attempt.Result) {
		b.probing = b.probing && !probe
		switch {
		case r == nil || r.Throttled:
			done(errNoVerdict)
		case r.Class == attempt.Ambiguous || r.Class == attempt.Undelivered:
			done(errOutage)
		default:
			done(nil)
		}
	}
}
