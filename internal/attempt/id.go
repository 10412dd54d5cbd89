package attempt

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// ID names an attempt here, and is its idempotency key and merchant reference at the provider.
type ID string

const (
	idPrefix   = "pa_"
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	idBytes    = 20 // 32 characters, so that the whole id fits an ERP's 35
)

var idEncoding = base32.NewEncoding(idAlphabet).WithPadding(base32.NoPadding)

// NewID derives the id from the key, so a request repeated after a lost commit
// reaches the provider under the same key. The derivation must never change.
func NewID(tenantSalt []byte, key string) ID {
	return ID(Digest(idPrefix, string(tenantSalt), key))
}

// ParseID reports whether s, in any letter case, has the form of an attempt id.
func ParseID(s string) (ID, bool) {
	s = strings.ToLower(s)
	rest, ok := strings.CutPrefix(s, idPrefix)
	if !ok || len(rest) != idEncoding.EncodedLen(idBytes) || strings.Trim(rest, idAlphabet) != "" {
		return "", false
	}
	return ID(s), true
}

// Digest makes a stable id, such as "run_…", from parts that hold no NUL, bar a first of fixed length.
func Digest(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(prefix + strings.Join(parts, "\x00")))
	return prefix + idEncoding.EncodeToString(sum[:idBytes])
}

// ReferenceKey is the spelling under which references count as the same invoice.
func ReferenceKey(reference string) string {
	return strings.ToLower(strings.ToUpper(strings.TrimSpace(reference)))
}
