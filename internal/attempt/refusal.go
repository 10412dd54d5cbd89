package attempt

// Code is the stable name of a refusal.
type Code string

// The refusals that the rules make.
const (
	CodeKeyReused            Code = "idempotency_key_reused"
	CodeReferenceInUse       Code = "reference_in_use"
	CodeReferencePaid        Code = "reference_paid"
	CodeReferenceExhausted   Code = "reference_exhausted"
	CodeDeadlineTooSoon      Code = "deadline_too_soon"
	CodeNotCancellable       Code = "not_cancellable"
	CodeNotRefundable        Code = "not_refundable"
	CodeRefundInProgress     Code = "refund_in_progress"
	CodeRefundExceedsPayment Code = "refund_exceeds_payment"
	CodeEvidenceChanged      Code = "evidence_changed"
	CodeActionNotAllowed     Code = "action_not_allowed"
)

// Refusal is a rule saying no. Nothing has changed.
type Refusal struct {
	Code      Code
	Detail    string
	AttemptID ID       // the attempt in the way, if any
	Fields    []string // with CodeKeyReused, the fields that differ
}

func (r *Refusal) Error() string { return r.Detail }
