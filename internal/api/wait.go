package api

import (
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
)

const maxWaitSeconds = 60

// parseWait reads the wait of an RFC 7240 Prefer header. As that says, the first
// counts, and a preference that is not understood is ignored.
func parseWait(prefer string) time.Duration {
	for preference := range strings.SplitSeq(prefer, ",") {
		preference, _, _ = strings.Cut(preference, ";")
		name, value, _ := strings.Cut(preference, "=")
		if strings.EqualFold(strings.TrimSpace(name), "wait") {
			// On error ParseUint gives 0 for bad syntax and its maximum for overflow: both as wanted.
			seconds, _ := strconv.ParseUint(strings.Trim(value, " \t\""), 10, 16)
			return time.Duration(min(seconds, maxWaitSeconds)) * time.Second
		}
	}
	return 0
}

// longPoll is a reply that its handler has put off.
type longPoll struct {
	wait  time.Duration
	woken <-chan *attempt.Attempt
	leave func()
	// resume is called at each wake until it replies, which it must when last is set.
	resume func(settled *attempt.Attempt, last bool) error
}

// watch starts listening for changes to an attempt, or for the empty id to the feed.
// It comes before the handler's first read, so that no change falls between the two.
func (s *server) watch(k *call, id attempt.ID) (err error) {
	if k.poll.wait > 0 {
		k.poll.woken, k.poll.leave, err = s.Store.Watch(k.Tenant, id)
	}
	return err
}

// hold runs a handler that may put off its reply. A goroutine keeps the deepest stack that it
// ever needed, 32 KiB after a query, so the work is done aside and the one that waits stays small.
func (s *server) hold(c echo.Context, k *call, handler echo.HandlerFunc) error {
	defer func() {
		if k.poll.leave != nil {
			k.poll.leave()
		}
	}()
	if err := s.aside(c, handler); err != nil || k.poll.resume == nil {
		return err
	}
	k.pass.leave() // the store bounds waiters
	timeout := time.NewTimer(k.poll.wait)
	defer timeout.Stop()
	for !c.Response().Committed {
		var settled *attempt.Attempt
		last := true
		select {
		case settled = <-k.poll.woken:
			last = false
		case <-timeout.C:
		case <-s.Stopping:
		case <-c.Request().Context().Done():
		}
		err := s.aside(c, func(c echo.Context) error {
			defer k.begin(c)()
			c.Response().Header().Set("Preference-Applied", "wait="+strconv.Itoa(int(k.poll.wait/time.Second)))
			return k.poll.resume(settled, last)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *server) aside(c echo.Context, work echo.HandlerFunc) error {
	done := make(chan error)
	go func() { done <- s.recovering(work)(c) }()
	return <-done
}

func (s *server) stopping() bool {
	select {
	case <-s.Stopping:
		return true
	default:
		return false
	}
}
