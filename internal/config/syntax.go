package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The parser's cost grows with the square of the depth, so depth is refused before it runs.
const (
	maxBracketDepth = 16
	maxDashColumn   = 128
)

func parseYAML(text []byte) (ast.Node, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the config is not UTF-8 text")
	}
	plain := strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n")
	tokens := lexer.Tokenize(plain)
	if err := checkDepth(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey()) // the decoder names duplicates
	if err != nil {
		// The parser's own message quotes the text around the fault.
		const message = `not valid YAML; check the indentation, and quote a "${VAR}" that is inside [] or {}`
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			at := syntax.GetToken().Position
			return nil, fmt.Errorf("line %d, column %d: %s", at.Line, at.Column, message)
		}
		return nil, errors.New(message)
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, errors.New("the config holds more than one YAML document")
		}
		root = doc.Body
	}
	if root == nil {
		return nil, errors.New("the config is empty; it needs tenants")
	}
	return root, nil
}

func checkDepth(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(0, depth-1)
		}
		dash := t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType
		if depth > maxBracketDepth || (dash && t.Position.Column > maxDashColumn) {
			return fmt.Errorf("line %d: nested too deeply", t.Position.Line)
		}
	}
	return nil
}
