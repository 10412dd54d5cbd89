package api

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
)

var (
	//go:embed reference.html
	referenceHTML string
	//go:embed reference.css
	referenceCSS string
)

type documentedOperation struct {
	*openapi3.Operation
	Method, Path string
}

var referencePage = sync.OnceValue(func() []byte {
	page := template.Must(template.New("").Funcs(template.FuncMap{
		"style":      func() template.CSS { return template.CSS(referenceCSS) },
		"operations": operationsTagged,
		"roles":      func(op documentedOperation) string { return strings.Join(rolesOf(op.Operation), ", ") },
		"prose":      prose,
		"base":       path.Base,
		"rules":      rulesOf,
		"required":   func(s *openapi3.Schema, name string) bool { return slices.Contains(s.Required, name) },
		"fields":     fieldOrder,
		"example": func(value any) (string, error) {
			text, err := json.MarshalIndent(value, "", "  ")
			return string(text), err
		},
	}).Parse(referenceHTML))
	var out bytes.Buffer
	return must(&out, page.Execute(&out, spec())).Bytes()
})

var referencePolicy = func() string {
	sum := sha256.Sum256([]byte(referenceCSS))
	return "default-src 'none'; frame-ancestors 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}()

func (s *server) GetReference(c echo.Context) error {
	c.Response().Header().Set("Content-Security-Policy", referencePolicy)
	return send(c, http.StatusOK, echo.MIMETextHTMLCharsetUTF8, referencePage())
}

func operationsTagged(tag string) []documentedOperation {
	var found []documentedOperation
	for route, item := range spec().Paths.Map() {
		for method, op := range item.Operations() {
			if slices.Contains(op.Tags, tag) {
				found = append(found, documentedOperation{op, method, route})
			}
		}
	}
	slices.SortFunc(found, func(a, b documentedOperation) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Method, a.Method))
	})
	return found
}

// fieldOrder puts the required fields first.
func fieldOrder(s *openapi3.Schema) []string {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(name string) bool { return slices.Contains(s.Required, name) })
	return slices.Concat(s.Required, optional)
}

// prose renders the two marks that the spec's descriptions use: code spans and paragraphs.
func prose(text string) template.HTML {
	var out strings.Builder
	for i, part := range strings.Split(template.HTMLEscapeString(strings.TrimSpace(text)), "`") {
		if i%2 == 1 {
			part = "<code>" + part + "</code>"
		}
		out.WriteString(strings.ReplaceAll(part, "\n\n", "<br><br>"))
	}
	return template.HTML(out.String())
}

func rulesOf(s *openapi3.Schema) string {
	var rules []string
	if len(s.Enum) > 0 {
		rules = append(rules, "One of `"+strings.Join(enumOf(s), "`, `")+"`.")
	}
	if s.Min != nil && s.Max != nil {
		rules = append(rules, fmt.Sprintf("From %.0f to %.0f.", *s.Min, *s.Max))
	}
	if s.MaxLength != nil {
		rules = append(rules, fmt.Sprintf("Up to %d characters.", *s.MaxLength))
	}
	if s.MaxItems != nil {
		rules = append(rules, fmt.Sprintf("Up to %d items.", *s.MaxItems))
	}
	if s.Default != nil {
		rules = append(rules, fmt.Sprintf("Default `%v`.", s.Default))
	}
	return strings.Join(rules, " ")
}
