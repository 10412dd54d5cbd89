package console

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// A confirmation is named in the address after a form, so no link can put words of its own on a page.
type confirmation string

const (
	doneProposed        confirmation = "proposed"
	doneApproved        confirmation = "approved"
	doneRejected        confirmation = "rejected"
	doneNoted           confirmation = "noted"
	doneRechecked       confirmation = "rechecked"
	donePaused          confirmation = "paused"
	doneResumed         confirmation = "resumed"
	doneReplayed        confirmation = "replayed"
	doneRedelivered     confirmation = "redelivered"
	doneNoneRedelivered confirmation = "none-redelivered"
	doneSignedOut       confirmation = "signed-out"
)

var confirmations = map[confirmation]string{
	doneProposed:        "Proposed. Another operator must approve it.",
	doneApproved:        "Approved and applied.",
	doneRejected:        "The proposal is rejected.",
	doneNoted:           "Note added.",
	doneRechecked:       "The provider is being asked. Its answer will appear in the timeline.",
	donePaused:          "Paused. No new send starts; lookups go on, and deadlines still run.",
	doneResumed:         "Resumed. Waiting attempts are being sent.",
	doneReplayed:        "This file was uploaded before. These are its findings.",
	doneRedelivered:     "Queued for delivery again.",
	doneNoneRedelivered: "No delivery matched, so none was queued.",
	doneSignedOut:       "You are signed out.",
}

// done ends a form by sending the browser to a page that confirms it.
func done(e echo.Context, path string, what confirmation) error {
	return e.Redirect(http.StatusSeeOther, root+path+"?done="+string(what))
}
