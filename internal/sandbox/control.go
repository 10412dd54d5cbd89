package sandbox

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
)

// control changes a record by hand, and tells of it by webhook unless ?webhook=false.
func (s *Sandbox) control(w http.ResponseWriter, r *http.Request) {
	if !s.authorized(r) {
		writeJSON(w, http.StatusUnauthorized, failure{"bad_token", "the bearer token is not the sandbox's"})
		return
	}
	key, query := r.PathValue("key"), r.URL.Query()
	amount, badAmount := strconv.ParseInt(cmp.Or(query.Get("amount_minor"), "0"), 10, 64)
	webhook, badWebhook := strconv.ParseBool(cmp.Or(query.Get("webhook"), "true"))
	if badAmount != nil || badWebhook != nil {
		writeJSON(w, http.StatusBadRequest, failure{"bad_query", "amount_minor is an integer, and webhook is true or false"})
		return
	}
	var err error
	switch r.PathValue("action") {
	case "settle":
		err = s.Settle(key, Succeeded)
	case "decline":
		err = s.Settle(key, Declined)
	case "reverse":
		err = s.Reverse(key, amount)
	case "reveal":
		if s.Entry(key).Status == "" {
			err = ErrNoRecord
		}
	default:
		writeJSON(w, http.StatusNotFound, failure{"no_such_action", "the actions are settle, decline, reverse and reveal"})
		return
	}
	if errors.Is(err, ErrNoRecord) {
		writeJSON(w, http.StatusNotFound, failure{"not_found", err.Error()})
		return
	}
	if err != nil {
		writeJSON(w, http.StatusConflict, failure{"not_allowed", err.Error()})
		return
	}
	if webhook {
		err = s.Deliver(r.Context(), key)
	}
	s.Answer(key)
	if err != nil && !errors.Is(err, errNoWebhooks) {
		writeJSON(w, http.StatusBadGateway, failure{"webhook_failed", "the record has changed, but: " + err.Error()})
		return
	}
	writeJSON(w, http.StatusOK, s.Entry(key))
}
