package adyen

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/provider"
)

// maxItems bounds the work of one delivery. Adyen sends one item in JSON.
const maxItems = 100

// item holds the signed fields of a webhook item and no others, so that an
// unsigned one, such as eventDate or reason, cannot decide anything.
type item struct {
	PSPReference      string `json:"pspReference"`
	OriginalReference string `json:"originalReference"`
	MerchantAccount   string `json:"merchantAccountCode"`
	MerchantReference string `json:"merchantReference"`
	Amount            amount `json:"amount"`
	EventCode         string `json:"eventCode"`
	Success           string `json:"success"`
	AdditionalData    struct {
		Signature string `json:"hmacSignature"`
	} `json:"additionalData"`
}

// items decodes one at a time, to stop at maxItems.
type items []item

// UnmarshalJSONFrom reads the notificationItems array.
func (s *items) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '[' {
		return errNotStandard
	}
	for dec.PeekKind() != ']' {
		if len(*s) == maxItems {
			return errNotStandard
		}
		var wrapper struct {
			Item item `json:"NotificationRequestItem"`
		}
		if err := json.UnmarshalDecode(dec, &wrapper); err != nil {
			return err
		}
		*s = append(*s, wrapper.Item)
	}
	_, err := dec.ReadToken()
	return err
}

var errNotStandard = fmt.Errorf("%w: not a standard Adyen webhook in JSON with 1 to %d items", provider.ErrBadSignature, maxItems)

// ReadWebhook reads a standard webhook. One item that does not verify refuses them all.
func (a *Adapter) ReadWebhook(_ http.Header, body []byte) ([]provider.Notice, error) {
	var delivery struct {
		Items items `json:"notificationItems"`
	}
	// The decoder's error is dropped because it can quote the body.
	if json.Unmarshal(body, &delivery) != nil || len(delivery.Items) == 0 {
		return nil, errNotStandard
	}
	var notices []provider.Notice
	for _, it := range delivery.Items {
		if !slices.ContainsFunc(a.hmacKeys, it.signedBy) {
			return nil, provider.ErrBadSignature
		}
		if it.MerchantAccount != a.account {
			return nil, fmt.Errorf("%w: it is for another merchant account", provider.ErrBadSignature)
		}
		notice, ok := it.notice()
		if !ok {
			continue
		}
		if !it.wellFormed() {
			return nil, fmt.Errorf("%w: a PSP reference or the currency is malformed", provider.ErrBadSignature)
		}
		notices = append(notices, notice)
	}
	return notices, nil
}

func (it item) signedBy(key []byte) bool {
	value := "" // an absent amount is signed as two empty fields
	if it.Amount != (amount{}) {
		value = strconv.FormatInt(it.Amount.Value, 10)
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(strings.Join([]string{
		it.PSPReference, it.OriginalReference, it.MerchantAccount, it.MerchantReference,
		value, it.Amount.Currency, it.EventCode, it.Success,
	}, ":")))
	return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(mac.Sum(nil))), []byte(it.AdditionalData.Signature))
}

// wellFormed leaves the merchant reference as the only field that may hold a colon.
// Adyen joins the fields unescaped, so one signature would otherwise fit several items.
func (it item) wellFormed() bool {
	return word.MatchString(it.PSPReference) &&
		(it.OriginalReference == "" || word.MatchString(it.OriginalReference)) &&
		!strings.Contains(it.Amount.Currency+it.Success, ":")
}
