package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxMetadataBytes = 16 * kib
	maxMetadataDepth = 16
)

// readMetadata gives the object to store, whose numbers keep their digits, and its
// canonical form, by which requests are compared. Both are nil for an empty object.
func readMetadata(raw jsontext.Value) (stored, canonical []byte, err error) {
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(raw)), jsontext.NewEncoder(&out)
	for {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, nil, err
		}
		if token.Kind() == '"' {
			text := token.String()
			if strings.Contains(text, "\x00") {
				return nil, nil, errors.New("must not hold a NUL character")
			}
			token = jsontext.String(text) // outlives the peek below
			// As in the body itself, a null member is an absent one.
			if in, n := dec.StackIndex(dec.StackDepth()); in == '{' && n%2 == 1 && dec.PeekKind() == 'n' {
				if err := dec.SkipValue(); err != nil {
					return nil, nil, err
				}
				continue
			}
		}
		if err := enc.WriteToken(token); err != nil {
			return nil, nil, err
		}
		if dec.StackDepth() > maxMetadataDepth {
			return nil, nil, fmt.Errorf("must be nested at most %d deep", maxMetadataDepth)
		}
		if enc.OutputOffset() > maxMetadataBytes+int64(len("\n")) {
			return nil, nil, fmt.Errorf("must be at most %d KiB of JSON", maxMetadataBytes/kib)
		}
	}
	if stored = bytes.TrimSpace(out.Bytes()); string(stored) == "{}" {
		return nil, nil, nil
	}
	// RFC 8785 would round integers above 2^53, and so take two ids for one.
	value := jsontext.Value(bytes.Clone(stored))
	if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
		return nil, nil, err
	}
	return stored, value, nil
}
