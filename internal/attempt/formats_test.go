package attempt_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

// Providers and databases hold these values. If a test here fails, mend the code: a new
// value would send a repeated request under another key, or let an invoice be paid again.

const goldenID attempt.ID = "pa_1e3gyxbyrhk5j87merh1t8fcdcet9wgv"

func TestTheIDOfAKeyNeverChanges(t *testing.T) {
	require.Equal(t, goldenID, attempt.NewID([]byte("0123456789abcdef"), "pay_1042"))
	require.Len(t, goldenID, 35)
	parsed, _ := attempt.ParseID(strings.ToUpper(string(goldenID)))
	require.Equal(t, goldenID, parsed)
	for _, other := range []attempt.ID{"", goldenID[:34], goldenID + "0", "px" + goldenID[2:], goldenID[:10] + "i" + goldenID[11:]} {
		_, ok := attempt.ParseID(string(other))
		require.False(t, ok, other)
	}
}

func TestTheFingerprintOfARequestNeverChanges(t *testing.T) {
	full := attempt.Meaning{
		PaymentID: "pa_payment", Reference: "INV-100", Amount: price, PaymentMethod: "pm_123", Customer: "cus_1", Provider: "bank",
		NotBefore: start.In(time.FixedZone("", 3600)), Description: "März", Metadata: []byte(`{"a":1}`), Additional: true,
	}
	fields := []string{
		"002aa84ea62cf6c859", "01cdd54d9b61c3a96e", "0230609592a29674b1", "03eb88f9285fe545a8",
		"048938ff7ef5e5281a", "0574281319fd0a4091", "062b82b68cd1b506ad", "07b9eb538273eed0cb",
		"08c2d1b068787498b6", "09d2495e5f317c0150", "0a51d731ce6774797f",
	}
	require.Equal(t, strings.Join(fields, ""), hex.EncodeToString(full.Fingerprint(goldenID)))
	least := attempt.Meaning{Reference: full.Reference, Amount: price, PaymentMethod: full.PaymentMethod}
	require.Equal(t, strings.Join(fields[1:5], ""), hex.EncodeToString(least.Fingerprint(goldenID)))

	existing := &attempt.Attempt{Terms: attempt.Terms{Fingerprint: least.Fingerprint(goldenID)}}
	require.NoError(t, attempt.Replay(existing, &attempt.Request{Terms: existing.Terms, Timeout: time.Hour}))
	least.Amount.Minor, least.Customer = 1, "cus_1"
	var reused *attempt.Refusal
	require.ErrorAs(t, attempt.Replay(existing, &attempt.Request{Terms: attempt.Terms{Fingerprint: least.Fingerprint(goldenID)}}), &reused)
	require.Equal(t, []string{"amount", "customer"}, reused.Fields)
}

func TestTheKeyOfAReferenceNeverChanges(t *testing.T) {
	for _, c := range [][2]string{
		{"INV-100", "inv-100"}, {" \tInv 100\u00a0", "inv 100"}, {"MÄRZ", "märz"}, {"οδος", "οδοσ"}, {"Straße", "straße"}, {"007", "007"},
	} {
		require.Equal(t, c[1], attempt.ReferenceKey(c[0]))
	}
}
