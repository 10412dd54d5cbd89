package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzCursors(f *testing.F) {
	f.Add(position{1_800_000_000_000_000, "42"}.cursor())
	f.Add(feedCursor{1_800_000_000_000_000, 0, 7}.String())
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := (Paging{Cursor: text}).after(); err != nil {
			require.ErrorIs(t, err, ErrBadCursor)
		} else if at != nil {
			again, err := Paging{Cursor: at.cursor()}.after()
			require.NoError(t, err)
			require.Equal(t, at, again)
			require.True(t, at.n >= 0 && Storable(at.tie))
		}
		if at, err := parseFeedCursor(text); err != nil {
			require.ErrorIs(t, err, ErrBadCursor)
		} else if text != "" {
			require.Equal(t, text, at.String())
		}
	})
}

func FuzzPeriod(f *testing.F) {
	f.Add("2027-03-01", "2027-03-31", "Europe/Berlin")
	f.Add("2027-09-05", "2027-11-07", "America/Santiago")
	f.Add("2027-03-14", "2027-11-06", "America/Havana")
	f.Fuzz(func(t *testing.T, from, to, zone string) {
		period, err := ParsePeriod(from, to, zone)
		if err != nil {
			return
		}
		require.Equal(t, from, period.From.Format(time.DateOnly))
		require.NotEqual(t, from, period.From.Add(-time.Second).Format(time.DateOnly))
		require.Equal(t, to, period.To.Add(-time.Second).Format(time.DateOnly))
		require.NotEqual(t, to, period.To.Format(time.DateOnly))
	})
}
