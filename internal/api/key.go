package api

import (
	"cmp"
	"strings"
)

const (
	keyHeader = "Idempotency-Key"
	keyField  = "idempotency_key"
	maxKey    = 255
	keyRule   = "must have 1 to 255 printable ASCII characters"
)

// key settles the idempotency key between the header and the body.
func (f *fields) key(header string) (string, error) {
	inBody := f.text(keyField)
	if inBody != "" && !isKey(inBody) {
		f.fail(keyField, keyRule)
		return "", f.err()
	}
	if header == "" && !f.given(keyField) {
		return "", refuse(codeKeyMissing, "Send an idempotency key, in the Idempotency-Key header or as idempotency_key in the body.")
	}
	inHeader, ok := parseKey(header)
	switch {
	case header != "" && !ok:
		return "", refuse(codeKeyInvalid, "The Idempotency-Key header "+keyRule+", bare or in double quotes.")
	case header != "" && inBody != "" && inHeader != inBody:
		return "", refuse(codeKeyInvalid, "The Idempotency-Key header and the body's idempotency_key differ.")
	}
	return cmp.Or(inBody, inHeader), nil
}

// parseKey reads a header that is bare, or a quoted string of RFC 8941.
func parseKey(header string) (string, bool) {
	quoted, isQuoted := strings.CutPrefix(header, `"`)
	if !isQuoted {
		return header, isKey(header)
	}
	var key strings.Builder
	for i := 0; i < len(quoted); i++ {
		switch quoted[i] {
		case '"':
			return key.String(), i == len(quoted)-1 && isKey(key.String())
		case '\\':
			if i++; i == len(quoted) || (quoted[i] != '"' && quoted[i] != '\\') {
				return "", false
			}
		}
		key.WriteByte(quoted[i])
	}
	return "", false
}

func isKey(s string) bool {
	return s != "" && len(s) <= maxKey && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}
