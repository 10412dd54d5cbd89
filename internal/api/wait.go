package api

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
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

var errStopping = errors.New("the instance is stopping")

// hold runs a long poll. It gives up the request's place in its lane, since the
// store bounds waiters, and fails with errStopping if a shutdown cut it short.
func hold[T any](s *server, c echo.Context, wait time.Duration, poll func(context.Context) (T, error)) (T, error) {
	k := callOf(c)
	k.pass.leave()
	c.Response().Header().Set("Preference-Applied", "wait="+strconv.Itoa(int(wait/time.Second)))
	ctx, cancel := context.WithTimeout(c.Request().Context(), wait+k.limits.timeout)
	defer cancel()
	go func() {
		select {
		case <-s.Stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	value, err := poll(ctx)
	if err != nil && s.stopping() {
		err = errStopping
	}
	return value, err
}

func (s *server) stopping() bool {
	select {
	case <-s.Stopping:
		return true
	default:
		return false
	}
}
