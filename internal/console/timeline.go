package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

const timelineEntries = 500

type timeline struct {
	Steps []step
	Later string // the address of the entries that follow
}

// A step is a history row, standing also for the identical ones after it: lookups repeat for days.
type step struct {
	attempt.Entry
	Repeats int
	LastAt  time.Time
}

func (c *Console) timeline(e echo.Context, id attempt.ID) (timeline, error) {
	after, err := strconv.ParseUint(cmp.Or(e.QueryParam("after"), "0"), 10, 31)
	if err != nil {
		return timeline{}, store.ErrBadCursor
	}
	entries, err := c.store.History(e.Request().Context(), userOf(e).Tenant, id, int(after), timelineEntries+1)
	var t timeline
	if len(entries) > timelineEntries {
		entries = entries[:timelineEntries]
		t.Later = root + "/attempts/" + string(id) + "?after=" + strconv.Itoa(entries[len(entries)-1].N)
	}
	t.Steps = foldRepeats(entries)
	return t, err
}

func foldRepeats(entries []attempt.Entry) []step {
	var steps []step
	for _, entry := range entries {
		if n := len(steps) - 1; n >= 0 && entry.Type == attempt.EntryEvidence && steps[n].Detail == entry.Detail {
			steps[n].Repeats++
			steps[n].LastAt = entry.At
			continue
		}
		steps = append(steps, step{Entry: entry})
	}
	return steps
}
