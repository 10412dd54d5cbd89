package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

func judge(callTimeout time.Duration, unanswered ...time.Duration) string {
	var s sample
	for i := range 200 {
		timing := attempt.Timing{Total: time.Duration(i+1) * 10 * time.Millisecond}
		if i == 0 {
			timing = attempt.Timing{DNS: 20 * time.Millisecond, Connect: 100 * time.Millisecond, TLS: 300 * time.Millisecond, Total: 430 * time.Millisecond}
		}
		s.take(&attempt.Entry{Type: attempt.EntrySendResult, Reason: attempt.Sending, Timing: timing}, callTimeout)
	}
	for _, total := range unanswered {
		s.take(&attempt.Entry{Type: attempt.EntrySendResult, Reason: attempt.Retrying, Timing: attempt.Timing{Total: total}}, callTimeout)
	}
	var r Report
	r.checkLatency(s, config.Provider{CallTimeout: callTimeout, MinBudget: 5 * time.Second})
	return r.String()
}

func TestTimeoutsAllowForANewConnectionAndASlowAnswer(t *testing.T) {
	report := judge(30*time.Second, time.Millisecond)
	require.Regexp(t, `TLS +1 +300ms`, report)
	require.Regexp(t, `response +200 +1s +1.98s +2s`, report)
	require.Contains(t, report, "ok    these sends support call_timeout 8s and min_budget 4s")
	require.Contains(t, judge(6*time.Second), "warn  these sends support call_timeout 8s")
}

func TestSendsThatWereCutOffGiveNoSuggestion(t *testing.T) {
	report := judge(5*time.Second, 5*time.Second, 5*time.Second, 5*time.Second)
	require.Contains(t, report, "3 of 203 recent sends ran into call_timeout 5s")
	require.NotContains(t, report, "support")
}
