package adyen

import (
	"regexp"
	"strings"

	"payonce/internal/attempt"
)

// merchantReference is the attempt's id, in capitals for a refund. A refund event
// may echo the payment's reference, as it does for one made in the Customer Area,
// and no other signed field tells which of the two it holds.
func merchantReference(id attempt.ID, kind attempt.Kind) string {
	if kind == attempt.Refund {
		return strings.ToUpper(string(id))
	}
	return string(id)
}

// attemptOf is the inverse of merchantReference. It is empty for the other kind's reference.
func attemptOf(reference string, kind attempt.Kind) attempt.ID {
	if id, ok := attempt.ParseID(reference); ok && merchantReference(id, kind) == reference {
		return id
	}
	return ""
}

// word matches Adyen's references and codes, which are safe to store, show and put in a path.
var word = regexp.MustCompile(`^[\w-]{1,64}$`)

// firstWord picks the first code that is fit to store.
func firstWord(codes ...string) string {
	for _, code := range codes {
		if word.MatchString(code) {
			return code
		}
	}
	return ""
}
