package wire

import "payonce/internal/store"

// FromEvent is an item of the feed, and the body of its notification.
func FromEvent(e *store.Event) Event {
	return Event{ID: e.ID, Type: EventType(e.Type), Timestamp: e.At.UTC(), Data: FromAttempt(&e.Attempt)}
}
