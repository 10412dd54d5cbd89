package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

func pageSize(limit int) int { return cmp.Or(limit, store.DefaultPageSize) }

// checkParameters validates the parameters that were sent, and leaves each in
// the one spelling that the generated code binds.
func checkParameters(c echo.Context, declared openapi3.Parameters) error {
	r := c.Request()
	if err := foldHeaders(r.Header); err != nil {
		return err
	}
	if r.URL.RawQuery != "" {
		if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
			return refuse(codeBadParameter, "The query string is not properly URL-encoded.")
		}
		query := c.QueryParams()
		for name := range query {
			// A misspelt filter must not pass for "no filter".
			p := declared.GetByInAndName(openapi3.ParameterInQuery, name)
			if p == nil {
				return badParameter(shown(name), "is not a parameter of this route")
			}
			if err := checkQuery(query, p); err != nil {
				return badParameter(name, err.Error())
			}
		}
	}
	for _, p := range declared {
		if p := p.Value; p.Required && p.In == openapi3.ParameterInQuery && c.QueryParam(p.Name) == "" {
			return badParameter(p.Name, "is required")
		}
	}
	return nil
}

func checkQuery(query url.Values, p *openapi3.Parameter) error {
	values, schema := query[p.Name], p.Schema.Value
	text := values[0]
	var value any = text
	switch {
	case len(values) > 1:
		return errors.New("is given more than once")
	case text == "" && p.Name == "cursor": // a reader's first call
		delete(query, p.Name)
		return nil
	case text == "":
		return errors.New("is empty")
	case !store.Storable(text):
		return errors.New("holds a NUL or invalid UTF-8")
	case schema.Format == "date-time":
		t, err := parseQueryTime(text)
		values[0] = t.Format(time.RFC3339Nano)
		return err
	case schema.Type.Is(openapi3.TypeInteger):
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errors.New("must be a whole number")
		}
		value = n
	case schema.Type.Is(openapi3.TypeBoolean):
		flag, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
		value = flag
	}
	if wrong, ok := errors.AsType[*openapi3.SchemaError](schema.VisitJSON(value)); ok {
		return errors.New(explain(wrong))
	}
	return nil
}

// parseQueryTime restores the plus of an offset that was sent unescaped.
func parseQueryTime(text string) (time.Time, error) {
	if i := len(text) - len("+00:00"); i > 0 && text[i] == ' ' {
		text = text[:i] + "+" + text[i+1:]
	}
	return parseTime(text)
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return t, errors.New(`must be an RFC 3339 timestamp with an offset, such as "2030-01-31T09:00:00Z"`)
	}
	// Year 1, an ERP's blank date, would otherwise read as "not set".
	if t = t.UTC(); t.Year() < 1970 || t.Year() > 9999 {
		return t, errors.New("must be in the years 1970 to 9999")
	}
	return t.Truncate(time.Microsecond), nil
}

func foldHeaders(h http.Header) error {
	if len(h[keyHeader]) > 1 {
		return refuse(codeKeyInvalid, "Send one Idempotency-Key header.")
	}
	for _, name := range [...]string{keyHeader, "Prefer", "If-None-Match"} {
		switch values := slices.DeleteFunc(h[name], func(v string) bool { return v == "" }); len(values) {
		case 0:
			delete(h, name)
		case 1:
			h[name] = values
		default:
			h.Set(name, strings.Join(values, ","))
		}
	}
	return nil
}

func badParameter(name, detail string) *problem {
	p := refuse(codeBadParameter, "The parameter "+name+" "+detail+".")
	p.Errors = []wire.FieldError{{Parameter: name, Detail: detail}}
	return p
}
