package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
)

// fields is a request body, read once and checked against its schema. Every
// body is a flat object: what is nested in it stays raw, so no input builds a tree.
type fields struct {
	values map[string]any // as kin-openapi takes them; a faulty field is absent
	raw    map[string]jsontext.Value
	items  []jsontext.Value // of the one array of objects that a body may have
	faults []fault
}

// schemas are the spec's, except that an array's objects are left to be read one by one.
var schemas = sync.OnceValue(func() map[string]*openapi3.Schema {
	all := map[string]*openapi3.Schema{}
	for name, ref := range must(loadSpec()).Components.Schemas {
		for _, p := range ref.Value.Properties {
			if items := p.Value.Items; items != nil && items.Value.Type.Is(openapi3.TypeObject) {
				p.Value.Items = nil
			}
		}
		all[name] = ref.Value
	}
	return all
})

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func readFields(c echo.Context, schema string) (*fields, error) {
	body, err := readBody(c)
	if err != nil {
		return nil, err
	}
	return parseFields(body, schemas()[schema])
}

// readValid is readFields for a body with no rules beyond its schema. No body counts as an empty object.
func readValid(c echo.Context, schema string) (*fields, error) {
	body, err := readBody(c)
	if err != nil {
		return nil, err
	}
	if len(body) == 0 {
		body = []byte("{}")
	}
	f, err := parseFields(body, schemas()[schema])
	if err != nil {
		return nil, err
	}
	return f, f.err()
}

// parseFields fails for malformed JSON only. Faulty fields are collected, for err to report.
func parseFields(body []byte, schema *openapi3.Schema) (*fields, error) {
	dec, _ := decoders.Get().(*jsontext.Decoder)
	// From a Buffer, raw values alias body. Items are checked for repeated names when each
	// is read, within its own size limit: remembering the names in 16 MiB takes many times that.
	dec.Reset(bytes.NewBuffer(bytes.TrimPrefix(body, []byte("\ufeff"))), jsontext.AllowDuplicateNames(schema.Properties["items"] != nil))
	defer func() {
		dec.Reset(bytes.NewReader(nil))
		decoders.Put(dec)
	}()
	f := &fields{values: map[string]any{}}
	if err := f.readObject(dec, schema); err != nil {
		return nil, malformed(err)
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, refuse(codeMalformed, "The body goes on after its JSON object.")
	}
	all, _ := errors.AsType[openapi3.MultiError](schema.VisitJSON(f.values, openapi3.MultiErrors()))
	for _, err := range all {
		if wrong, ok := errors.AsType[*openapi3.SchemaError](err); ok {
			f.fail(strings.Join(wrong.JSONPointer(), "/"), explain(wrong))
		}
	}
	return f, nil
}

func (f *fields) readObject(dec *jsontext.Decoder, schema *openapi3.Schema) error {
	if open, err := dec.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '{' {
		return errors.New("it must be one JSON object")
	}
	for known := make([]string, 0, 16); dec.PeekKind() != '}'; {
		if len(f.faults) == maxFaults {
			return f.err()
		}
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if slices.Contains(known, name) {
			return errors.New("/" + name + " is given twice")
		}
		if property := schema.Properties[name]; property != nil {
			known = append(known, name)
			err = f.readMember(dec, name, property.Value)
		} else {
			f.fail(string(jsontext.Pointer("").AppendToken(shown(name))[1:]), "is not a known field")
			err = dec.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (f *fields) readMember(dec *jsontext.Decoder, name string, schema *openapi3.Schema) error {
	if dec.PeekKind() == '[' && schema.MaxItems != nil {
		return f.readArray(dec, name, schema)
	}
	raw, err := dec.ReadValue()
	if err != nil || raw.Kind() == 'n' || string(raw) == `""` {
		return err
	}
	if kind := raw.Kind(); kind == '{' || kind == '0' {
		if f.raw == nil {
			f.raw = map[string]jsontext.Value{}
		}
		f.raw[name] = raw
	}
	if f.values[name], err = valueOf(raw, schema); err != nil {
		f.fail(name, err.Error())
	}
	return nil
}

func (f *fields) readArray(dec *jsontext.Decoder, name string, schema *openapi3.Schema) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	values := []any{}
	for dec.PeekKind() != ']' {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if uint64(len(values)) == *schema.MaxItems {
			f.fail(name, fmt.Sprintf("must have at most %d items", len(values)))
			return f.err()
		}
		var value any
		if schema.Items == nil {
			f.items = append(f.items, raw)
		} else if value, err = valueOf(raw, schema.Items.Value); err != nil {
			f.fail(name+"/"+strconv.Itoa(len(values)), err.Error())
		}
		values = append(values, value)
	}
	f.values[name] = values
	_, err := dec.ReadToken()
	return err
}
