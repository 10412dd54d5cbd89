package api

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json/jsontext"
)

// valueOf reads a scalar in any spelling that an ERP uses for the schema's type.
// Of anything else it keeps only the kind, for the schema to judge.
func valueOf(raw jsontext.Value, schema *openapi3.Schema) (any, error) {
	text := raw
	switch raw.Kind() {
	case '{':
		return map[string]any{}, nil
	case '[':
		return []any{}, nil
	case '"':
		var err error
		if text, err = jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw); err != nil {
			return nil, err
		}
	}
	switch {
	case schema.Type.Is(openapi3.TypeInteger):
		// From the digits, since a float would round 1042.0000000000000001.
		whole, fraction, _ := strings.Cut(string(text), ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		if err != nil || whole[0] == '+' || strings.Trim(fraction, "0") != "" {
			return nil, errors.New("must be a whole number of at most 15 digits")
		}
		return n, nil
	case schema.Type.Is(openapi3.TypeBoolean) && (bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))):
		return len(text) == len("true"), nil
	case raw.Kind() != '"':
		return 0, nil
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("must not hold a NUL character")
	case schema.Format == "date-time":
		t, err := parseTime(string(text))
		return t.Format(time.RFC3339Nano), err
	}
	return string(text), nil
}

func (f *fields) text(name string) string {
	s, _ := f.values[name].(string)
	return s
}

func (f *fields) integer(name string) int64 {
	n, _ := f.values[name].(int64)
	return n
}

func (f *fields) flag(name string) bool { return f.values[name] == true }

func (f *fields) time(name string) time.Time {
	var t time.Time
	if text := f.text(name); text != "" {
		t, _ = time.Parse(time.RFC3339, text) // valueOf wrote it
	}
	return t
}

// given reports whether the field was sent, rightly or not.
func (f *fields) given(name string) bool {
	return f.values[name] != nil || slices.ContainsFunc(f.faults, func(x fault) bool { return x.field == name })
}
