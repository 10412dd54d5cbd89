package attempt

import (
	"bytes"
	"crypto/sha256"
	"strconv"
	"time"

	"payonce/internal/money"
)

// Request is a client's wish for a payment or refund, validated and encoded for its provider.
type Request struct {
	Terms
	Deadline   time.Time     // as given, or zero
	Timeout    time.Duration // used without Deadline; counts from NotBefore, else from acceptance
	Additional bool
	Actor      string
}

// Meaning is what a request says, as sent, before any default applies.
type Meaning struct {
	PaymentID     ID
	Reference     string
	Amount        money.Money
	PaymentMethod string
	Customer      string
	Provider      string
	NotBefore     time.Time
	Description   string
	Metadata      []byte // canonical JSON (RFC 8785); nil when absent or empty
	Additional    bool
}

// Fingerprint is a short hash of each field of a Meaning, so that a reused key can
// name the fields that differ even after retention has erased them.
type Fingerprint []byte

const (
	printBytes      = 8
	additionalField = 10
)

// printFields is stored format: add at the end, and never reorder.
var printFields = [...]string{
	"payment_id", "reference", "amount", "currency", "payment_method", "customer",
	"provider", "not_before", "description", "metadata", "additional_payment",
}

// Fingerprint hashes the meaning for the attempt with this id.
func (m *Meaning) Fingerprint(id ID) Fingerprint {
	var notBefore, additional string
	if !m.NotBefore.IsZero() {
		notBefore = strconv.FormatInt(m.NotBefore.UnixMicro(), 10)
	}
	if m.Additional {
		additional = "true"
	}
	values := [len(printFields)]string{
		string(m.PaymentID), m.Reference, strconv.FormatInt(m.Amount.Minor, 10), string(m.Amount.Currency),
		m.PaymentMethod, m.Customer, m.Provider, notBefore, m.Description, string(m.Metadata), additional,
	}
	var out Fingerprint
	for field, value := range values {
		if value != "" {
			sum := sha256.Sum256([]byte(string(id) + value))
			out = append(append(out, byte(field)), sum[:printBytes]...)
		}
	}
	return out
}

// Differences names the fields in which two requests differ.
func (f Fingerprint) Differences(other Fingerprint) []string {
	var names []string
	for field, name := range printFields {
		if !bytes.Equal(f.hashOf(field), other.hashOf(field)) {
			names = append(names, name)
		}
	}
	return names
}

// additional reports whether the request knowingly paid a paid invoice again.
func (f Fingerprint) additional() bool { return f.hashOf(additionalField) != nil }

func (f Fingerprint) hashOf(field int) []byte {
	for ; len(f) > printBytes; f = f[1+printBytes:] {
		if int(f[0]) == field {
			return f[1 : 1+printBytes]
		}
	}
	return nil
}
