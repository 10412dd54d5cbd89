package wire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
)

func TestAReversalShowsItsSumAndWhetherItWasUndone(t *testing.T) {
	at := time.Date(2030, 4, 4, 12, 0, 0, 0, time.FixedZone("", 7200))
	var a attempt.Attempt
	a.Amount.Currency = "KWD"
	a.Reversals = []attempt.Reversal{{ID: "a", Minor: 1005, At: at}, {ID: "b", Minor: 5, At: at, UndoneAt: at.AddDate(0, 1, 0)}}
	reversals := wire.FromAttempt(&a).Reversals
	body, err := wire.Marshal(&reversals)
	require.NoError(t, err)
	require.JSONEq(t, `[{"id": "a", "amount": "1.005", "amount_minor": 1005, "at": "2030-04-04T10:00:00Z"},
		{"id": "b", "amount": "0.005", "amount_minor": 5, "at": "2030-04-04T10:00:00Z", "undone_at": "2030-05-04T10:00:00Z"}]`, string(body))
}
