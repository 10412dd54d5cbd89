package stripe

import (
	"cmp"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/attempt"
)

// These types hold only fields that mean the same in every API version, because
// a webhook comes in its endpoint's version and not in ours.

type object struct {
	ID     string `json:"id"`
	Object string `json:"object"`
}

func (o object) id() string          { return o.ID }
func (o object) is(kind string) bool { return o.Object == kind && word(o.ID) != "" }

// transfer is what intents, refunds and disputes have in common.
type transfer struct {
	object
	Status   string   `json:"status"`
	Amount   int64    `json:"amount"`
	Currency string   `json:"currency"`
	Metadata metadata `json:"metadata"`
}

type metadata struct {
	Attempt attempt.ID `json:"payonce_attempt"` // MetadataKey
}

func (m metadata) contradicts(id attempt.ID) bool { return m.Attempt != "" && m.Attempt != id }

var errStatus = errors.New("its status is unknown to us")

// begin gives the evidence that any status shares.
func (t *transfer) begin(kind string) (attempt.Evidence, error) {
	if !t.is(kind) {
		return attempt.Evidence{}, errors.New("it is no " + kind)
	}
	amount, err := fromUnits(t.Amount, t.Currency)
	return attempt.Evidence{ProviderRef: t.ID, Amount: amount}, err
}

type intent struct {
	transfer
	LastError          *apiError `json:"last_payment_error"`
	CancellationReason string    `json:"cancellation_reason"`
	LatestCharge       charge    `json:"latest_charge"`
}

// The "source" statuses are the names before API version 2019-02-11.
func (in *intent) needsAction() bool {
	return in.Status == "requires_action" || in.Status == "requires_source_action"
}

func (in *intent) evidence() (attempt.Evidence, error) {
	e, err := in.begin("payment_intent")
	if err != nil {
		return e, err
	}
	switch status := in.Status; {
	case status == "succeeded":
		e.Finding = attempt.FoundSucceeded
	case status == "processing", status == "requires_capture", in.needsAction():
		// An intent that waits for its customer can still be paid, until a lookup cancels it.
		e.Finding = attempt.FoundProcessing
	case status == "canceled" && in.CancellationReason == abandoned:
		e.Finding, e.Code = attempt.FoundActionRequired, "requires_action"
	case status == "canceled":
		e.Finding = attempt.FoundFenced
	case status == "requires_confirmation":
		e.Finding = attempt.FoundNothing
	case status != "requires_payment_method" && status != "requires_source":
		return e, errStatus
	case in.LastError == nil:
		e.Finding = attempt.FoundNothing
	default:
		e.Finding, e.Code = in.LastError.decline()
	}
	return e, nil
}

type charge struct {
	Disputed bool `json:"disputed"`
}

// UnmarshalJSONFrom skips a charge that is only an id, as it is unless expanded.
func (c *charge) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	type fields charge
	return json.UnmarshalDecode(dec, (*fields)(c))
}

type refund struct {
	transfer
	FailureReason string `json:"failure_reason"`
}

func (r *refund) evidence() (attempt.Evidence, error) {
	e, err := r.begin("refund")
	if err != nil {
		return e, err
	}
	switch r.Status {
	case "succeeded":
		e.Finding = attempt.FoundSucceeded
	case "pending", "requires_action":
		e.Finding = attempt.FoundProcessing
	case "failed", "canceled":
		e.Finding, e.Code = attempt.FoundBounced, word(r.FailureReason)
	default:
		return e, errStatus
	}
	return e, nil
}

type dispute struct {
	transfer
	Intent       string `json:"payment_intent"`
	Created      int64  `json:"created"`
	Transactions []struct {
		Amount  int64 `json:"amount"`
		Created int64 `json:"created"`
	} `json:"balance_transactions"`
}

// movements gives the dispute's net effect on the balance, and when it took and gave back the money.
func (d *dispute) movements() (net int64, taken, givenBack time.Time) {
	taken = date(d.Created)
	for _, t := range d.Transactions {
		net += t.Amount
		if t.Amount < 0 {
			taken = cmp.Or(date(t.Created), taken) // later than the dispute's own date if it began as an inquiry
		} else {
			givenBack = date(t.Created)
		}
	}
	return net, taken, givenBack
}

const maxUnix = 253402300800 // the year 10000, which RFC 3339 cannot spell

func date(unix int64) time.Time {
	if unix <= 0 || unix >= maxUnix {
		return time.Time{}
	}
	return time.Unix(unix, 0).UTC()
}

// evidence has no finding for a dispute that takes no money, such as an inquiry.
func (d *dispute) evidence() (attempt.Evidence, error) {
	net, taken, givenBack := d.movements()
	stated, err := d.begin("dispute")
	e := attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: d.Intent, ReversalCurrency: stated.Amount.Currency}
	reversal := attempt.Reversal{ID: d.ID, Minor: stated.Amount.Minor, At: taken}
	switch {
	case d.Status == "won":
		reversal.UndoneAt = givenBack
		e.Undone = []attempt.Reversal{reversal}
	case d.Status == "needs_response", d.Status == "under_review", d.Status == "lost", net < 0:
		e.Reversals = []attempt.Reversal{reversal}
	default:
		return attempt.Evidence{}, nil
	}
	return e, err
}
