package api

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

const (
	maxFaults    = 20
	maxShownName = 64
)

// fault says what is wrong with a field, and never quotes its value: that may be a card number.
type fault struct{ field, detail string }

// fail records the first fault of a field, and hides the field from further checks.
func (f *fields) fail(field, detail string) {
	delete(f.values, field)
	if len(f.faults) < maxFaults && !slices.ContainsFunc(f.faults, func(x fault) bool { return x.field == field }) {
		f.faults = append(f.faults, fault{field, detail})
	}
}

// restate replaces a field's fault with one that is of more help.
func (f *fields) restate(field, detail string) {
	f.faults = slices.DeleteFunc(f.faults, func(x fault) bool { return x.field == field })
	f.fail(field, detail)
}

func (f *fields) err() error {
	if len(f.faults) == 0 {
		return nil
	}
	return invalid(f.faults...)
}

func invalid(faults ...fault) *problem {
	sentences := each(faults, func(x *fault) string { return x.field + " " + x.detail })
	p := refuse(store.CodeInvalid, strings.Join(sentences, "; ")+".")
	p.Errors = each(faults, func(x *fault) wire.FieldError { return wire.FieldError{Pointer: "/" + x.field, Detail: x.detail} })
	return p
}

// explain words a schema's complaint as the rest of a sentence that starts with the field.
func explain(wrong *openapi3.SchemaError) string {
	switch schema := wrong.Schema; wrong.SchemaField {
	case "required":
		return "is required"
	case "type":
		return "must be a JSON " + strings.Join(schema.Type.Slice(), " or ")
	case "maxLength":
		return fmt.Sprintf("must have at most %d characters", *schema.MaxLength)
	case "minItems":
		return "must not be empty"
	case "minimum":
		return fmt.Sprintf("must be at least %.0f", *schema.Min)
	case "maximum":
		return fmt.Sprintf("must be at most %.0f", *schema.Max)
	case "enum":
		return "must be one of " + strings.Join(enumOf(schema), ", ")
	}
	return "is wrong: " + wrong.Reason
}

func enumOf(schema *openapi3.Schema) []string {
	return each(schema.Enum, func(v *any) string { return fmt.Sprint(*v) })
}

func malformed(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	cause := err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause = fmt.Sprintf("%v at byte %d", syntax.Err, syntax.ByteOffset)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			cause = shown(string(syntax.JSONPointer)) + " is given twice"
		}
	} else if errors.Is(err, io.EOF) {
		cause = "it is empty"
	}
	return refuse(codeMalformed, "The body is not valid: "+cause+".")
}

var longNumber = regexp.MustCompile(`\d(?:[ .-]?\d){12,}`)

func hideCards(s string) string { return longNumber.ReplaceAllString(s, "[number]") }

// shown makes a name that the caller chose fit to be quoted back.
func shown(name string) string {
	name = hideCards(name[:min(len(name), 4*maxShownName)])
	if len(name) > maxShownName {
		name = name[:maxShownName] + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "?"), "?")
}

// isCardNumber is true of 13 to 19 digits that start like a card and pass the Luhn
// check. Numbers from 7 up are let through: Adyen's older tokens are 16 digits from 8 and 9.
func isCardNumber(s string) bool {
	digits, sum := 0, 0
	var first byte
	for i := len(s) - 1; i >= 0; i-- {
		switch c := s[i]; {
		case c >= '0' && c <= '9':
			n := int(c-'0') << (digits % 2)
			sum += n/10 + n%10
			digits, first = digits+1, c
		case c != ' ' && c != '-' && c != '.':
			return false
		}
	}
	return digits >= 13 && digits <= 19 && first >= '2' && first <= '6' && sum%10 == 0
}
