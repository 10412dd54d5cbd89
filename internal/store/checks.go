package store

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"payonce/internal/attempt"
)

// The refusals that the store makes beside those of package attempt.
const (
	CodeInvalid        attempt.Code = "invalid_request" // 422; Fields names the argument
	CodeForbidden      attempt.Code = "forbidden"       // 403
	CodeFourEyes       attempt.Code = "same_operator"   // 403
	CodeCaseClosed     attempt.Code = "case_closed"     // 409
	CodeProposalClosed attempt.Code = "proposal_closed" // 409
)

// MaxNoteLength bounds a reason or a note, in characters.
const MaxNoteLength = 2000

// Storable reports whether PostgreSQL takes s as text. No row holds any other.
func Storable(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

func invalid(field, format string, args ...any) error {
	return &attempt.Refusal{Code: CodeInvalid, Detail: field + " " + fmt.Sprintf(format, args...), Fields: []string{field}}
}

// checkText checks required text that a person typed.
func checkText(field, text string, maxLength int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return invalid(field, "is required")
	case !Storable(text):
		return invalid(field, "must be UTF-8 without NUL")
	case utf8.RuneCountInString(text) > maxLength:
		return invalid(field, "is longer than %d characters", maxLength)
	}
	return nil
}

func checkOptionalReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return nil
	}
	return checkText("reason", reason, MaxNoteLength)
}
