package adyentest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"payonce/internal/attempt"
)

// Event is the signed part of a webhook item.
type Event struct {
	Code              string
	Success           bool
	PSPReference      string
	OriginalReference string
	MerchantAccount   string // empty for Account
	MerchantReference string
	Amount            Amount
}

type webhook struct {
	id   attempt.ID
	body []byte
}

// Signature is the item's hmacSignature under HMACKey.
func (e Event) Signature() string {
	key, _ := hex.DecodeString(HMACKey) // a valid constant
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%s:%s:%s:%s:%d:%s:%s:%t", e.PSPReference, e.OriginalReference,
		cmp.Or(e.MerchantAccount, Account), e.MerchantReference, e.Amount.Value, e.Amount.Currency, e.Code, e.Success))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Webhook is the signed JSON body that delivers the events.
func Webhook(events ...Event) []byte {
	items := make([]object, len(events))
	for i, e := range events {
		item := object{
			"eventCode": e.Code, "success": strconv.FormatBool(e.Success), "amount": e.Amount,
			"pspReference": e.PSPReference, "merchantReference": e.MerchantReference,
			"merchantAccountCode": cmp.Or(e.MerchantAccount, Account),
			"eventDate":           time.Now().Format(time.RFC3339),
			"additionalData":      object{"hmacSignature": e.Signature()},
		}
		if e.OriginalReference != "" {
			item["originalReference"] = e.OriginalReference
		}
		items[i] = object{"NotificationRequestItem": item}
	}
	return encode(object{"live": "false", "notificationItems": items})
}

// Webhooks gives the body of every webhook about id so far, oldest first.
func (f *Fake) Webhooks(id attempt.ID) (bodies [][]byte) {
	f.locked(func() { bodies = slices.Clone(f.webhooks[id]) })
	return bodies
}

func (f *Fake) raise(id attempt.ID, e Event) {
	body := Webhook(e)
	f.webhooks[id] = append(f.webhooks[id], body)
	f.outbox = append(f.outbox, webhook{id: id, body: body})
}
