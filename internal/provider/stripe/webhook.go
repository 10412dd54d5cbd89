package stripe

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/stripe/stripe-go/v85/webhook"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/provider"
)

type event[T any] struct {
	Livemode bool `json:"livemode"`
	Data     struct {
		Object T `json:"object"`
	} `json:"data"`
}

// subject is enough of any object to tell whether it concerns us.
type subject struct {
	Object   string   `json:"object"`
	Metadata metadata `json:"metadata"`
}

// The decoder's own message may quote the payload.
var errEventShape = errors.New("the body is not a Stripe event")

// ReadWebhook goes by the object that an event carries and not by its type, so
// every event about an intent, refund or dispute counts, in any API version.
func (a *Adapter) ReadWebhook(header http.Header, body []byte) ([]provider.Notice, error) {
	signed := func(secret config.Secret) bool {
		return secret != "" && webhook.ValidatePayload(body, header.Get("Stripe-Signature"), string(secret)) == nil
	}
	if !slices.ContainsFunc(a.config.WebhookSecrets, signed) {
		return nil, provider.ErrBadSignature
	}
	var head event[subject]
	if json.Unmarshal(body, &head) != nil {
		return nil, errEventShape
	}
	kind := head.Data.Object.Object
	id, ours := attempt.ParseID(string(head.Data.Object.Metadata.Attempt))
	switch {
	case a.live && !head.Livemode: // play money must not settle a real invoice
	case kind == "payment_intent" && ours:
		return notices(body, id, (*intent).evidence)
	case kind == "refund" && ours:
		return notices(body, id, (*refund).evidence)
	case kind == "dispute":
		return notices(body, "", disputeNotice)
	}
	return nil, nil
}

// disputeNotice cannot tell whose payment it is, as a dispute has none of its metadata.
// It leaves out those that cannot be ours: with no intent, or in a currency we never send.
func disputeNotice(d *dispute) (attempt.Evidence, error) {
	if word(d.Intent) == "" || !sendable(d.Currency) {
		return attempt.Evidence{}, nil
	}
	return d.evidence()
}

func notices[T any](body []byte, id attempt.ID, read func(*T) (attempt.Evidence, error)) ([]provider.Notice, error) {
	var ev event[T]
	if json.Unmarshal(body, &ev) != nil {
		return nil, errEventShape
	}
	e, err := read(&ev.Data.Object)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the event's object is unusable: %w", err)
	case e.Finding == "" || e.Finding == attempt.FoundNothing:
		return nil, nil
	}
	return []provider.Notice{{AttemptID: id, Evidence: e}}, nil
}
