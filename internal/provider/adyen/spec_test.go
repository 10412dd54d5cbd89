//go:build conformance

package adyen_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// spec is one of Adyen's OpenAPI 3.1 files, whose schemas are JSON Schema 2020-12.
type spec struct {
	name     string
	raw      []byte
	mu       sync.Mutex // a Compiler is not safe for concurrent use
	compiler *jsonschema.Compiler
}

func loadSpec(t *testing.T, name string) *spec {
	t.Helper()
	dir := os.Getenv("PAYONCE_SPECS")
	require.NotEmpty(t, dir, "set PAYONCE_SPECS to the folder that holds %s; see docs/adyen.md", name)
	raw, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	require.NoError(t, err)
	s := &spec{name: "urn:" + name, raw: raw, compiler: jsonschema.NewCompiler()}
	s.compiler.DefaultDraft(jsonschema.Draft2020)
	s.compiler.AssertFormat()
	require.NoError(t, s.compiler.AddResource(s.name, doc))
	return s
}

func checkoutSpec(t *testing.T) *spec { return loadSpec(t, "adyen-CheckoutService-v72.json") }
func webhookSpec(t *testing.T) *spec  { return loadSpec(t, "adyen-Webhooks-v1.json") }

// validate checks body against the JSON schema of the request or response at place.
func (s *spec) validate(body []byte, place ...string) error {
	pointer := s.name + "#"
	for _, part := range append(place, "content", "application/json", "schema") {
		pointer += "/" + strings.ReplaceAll(part, "/", "~1")
	}
	s.mu.Lock()
	schema, err := s.compiler.Compile(pointer)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
