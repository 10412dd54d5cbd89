package adyentest

import (
	"net/http"

	"github.com/go-json-experiment/json"
)

const (
	maxBodyBytes = 64 << 10
	maxKeyLength = 64
)

type request struct {
	MerchantAccount  string `json:"merchantAccount"`
	Reference        string `json:"reference"`
	Amount           Amount `json:"amount"`
	ShopperReference string `json:"shopperReference"`
	PaymentMethod    struct {
		Token string `json:"storedPaymentMethodId"`
	} `json:"paymentMethod"`

	paymentPSP string // from a refund's path
}

type response struct {
	status    int
	body      []byte
	transient bool
}

// object is a JSON object to send. The spec tests check its shape.
type object map[string]any

func encode(o object) []byte {
	body, err := json.Marshal(o, json.Deterministic(true))
	if err != nil {
		panic(err) // only a bug here can put an unencodable value in an object
	}
	return body
}

func failure(status int, code, kind, message string) *response {
	return &response{status: status, body: encode(object{"status": status, "errorCode": code, "errorType": kind, "message": message})}
}

func (r *response) asTransient() *response {
	r.transient = true
	return r
}

// ServeHTTP serves Checkout under /v72. It drops a connection by panicking with http.ErrAbortHandler.
func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) { f.mux.ServeHTTP(w, r) }

func (f *Fake) endpoint(execute func(request) *response) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req := request{paymentPSP: r.PathValue("psp")}
		malformed := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBodyBytes), &req) != nil
		key := r.Header.Get("Idempotency-Key")
		fault := NoFault
		if f.options.Fault != nil {
			fault = f.options.Fault(idOf(req.Reference))
		}

		var resp *response
		switch {
		case fault == LoseRequest:
		case fault == Unauthorized || r.Header.Get("X-API-Key") != APIKey:
			resp = failure(http.StatusUnauthorized, "000", "security", "The API key is not valid")
		case fault == Throttled:
			resp = failure(http.StatusTooManyRequests, "705", "security", "Too many requests")
		case fault == KeyStoreDown:
			resp = failure(http.StatusServiceUnavailable, "703", "internal", "The key store is down").asTransient()
		case malformed || len(key) > maxKeyLength:
			resp = failure(http.StatusBadRequest, "702", "validation", "The request cannot be read")
		case req.MerchantAccount != Account:
			resp = failure(http.StatusForbidden, "901", "security", "No such merchant account")
		case req.Amount.Value <= 0:
			resp = failure(http.StatusUnprocessableEntity, "137", "validation", "The amount is not valid")
		default:
			resp = f.once(key, req, execute)
		}
		if fault == LoseRequest || fault == LoseResponse {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		if resp.transient {
			w.Header().Set("Transient-Error", "true")
		}
		w.WriteHeader(resp.status)
		_, _ = w.Write(resp.body) // the caller may have gone, which changes nothing
	}
}

// once replays a known key whatever the request says, and runs one without a key every time.
func (f *Fake) once(key string, req request, execute func(request) *response) *response {
	var (
		resp        *response
		known, held bool
		h           hold
	)
	f.locked(func() {
		if resp, known = f.keys[key]; known {
			return
		}
		if key != "" {
			f.keys[key] = nil
		}
		h, held = f.holds[idOf(req.Reference)]
		delete(f.holds, idOf(req.Reference))
	})
	switch {
	case known && resp == nil:
		// Of the forms that 704 takes, this is the easiest to mistake for "not executed".
		return failure(http.StatusUnprocessableEntity, "704", "validation", "The key is in use").asTransient()
	case known:
		return resp
	case held:
		close(h.entered)
		<-h.released
	}
	f.locked(func() {
		resp = execute(req)
		if key != "" {
			f.keys[key] = resp
		}
	})
	return resp
}

func (f *Fake) pay(req request) *response {
	if req.ShopperReference == "" || req.PaymentMethod.Token == "" {
		return failure(http.StatusUnprocessableEntity, "800", "validation", "No such stored payment method")
	}
	op := f.open(req, nil)
	body := object{"pspReference": op.PSPReference, "merchantReference": req.Reference}
	switch req.PaymentMethod.Token {
	case TokenReceived:
		body["resultCode"] = "Received"
	case TokenChallenge:
		op.State = Refused // no shopper will come
		body = object{"resultCode": "ChallengeShopper"}
	case TokenRefused:
		f.decide(op, false)
		body["resultCode"], body["refusalReasonCode"], body["refusalReason"] = "Refused", "12", "Not enough balance"
	case TokenChargesThen500:
		f.decide(op, true)
		return failure(http.StatusInternalServerError, "903", "internal", "Internal error")
	default:
		f.decide(op, true)
		body["resultCode"], body["amount"] = "Authorised", req.Amount
	}
	return &response{status: http.StatusOK, body: encode(body)}
}

func (f *Fake) refund(req request) *response {
	payment := f.byPSP[req.paymentPSP]
	if payment == nil || payment.payment != nil {
		return failure(http.StatusUnprocessableEntity, "167", "validation", "No such payment")
	}
	op := f.open(req, payment)
	if f.options.SettleRefunds {
		f.decide(op, true)
	}
	return &response{status: http.StatusCreated, body: encode(object{
		"status": "received", "merchantAccount": Account, "reference": req.Reference, "amount": req.Amount,
		"pspReference": op.PSPReference, "paymentPspReference": payment.PSPReference,
	})}
}
