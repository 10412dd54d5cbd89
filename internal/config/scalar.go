package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
)

const (
	day           = 24 * time.Hour
	maxValueBytes = 4096
)

// reference also matches the escape, $${, and a ${ that no name follows.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_][A-Za-z0-9_]*\})?`)

// decodeScalar reads the text as written, so the field's type decides what it means.
func decodeScalar(node ast.Node, into reflect.Value) error {
	if block, ok := node.(*ast.LiteralNode); ok {
		node = block.Value
	}
	if _, ok := node.(ast.ScalarNode); !ok || node.Type() == ast.TagType || node.Type() == ast.AliasType {
		return errors.New("must be a single value with no YAML tag")
	}
	text, err := expand(node.GetToken().Value)
	if err != nil {
		return err
	}
	var want string
	switch field := into.Addr().Interface().(type) {
	case *time.Duration:
		*field, err = parseDuration(text)
		want = "a duration with a unit, such as 500ms, 30s, 15m, 24h or 90d"
	case *int:
		*field, err = strconv.Atoi(text)
		want = "a whole number"
	case *float64:
		*field, err = strconv.ParseFloat(text, 64)
		want = "a number"
	case *bool:
		*field, err = strconv.ParseBool(text)
		want = "true or false"
	default:
		into.SetString(text)
	}
	if err != nil {
		return errors.New("must be " + want)
	}
	return nil
}

// expand runs after parsing and only once, so a variable's content is always plain text.
func expand(text string) (string, error) {
	tooLong := fmt.Errorf("is longer than %d bytes", maxValueBytes)
	if len(text) > maxValueBytes {
		return "", tooLong
	}
	var err error
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			err = errors.New("a variable is written ${NAME}; write $${ for a literal ${")
			return ""
		}
		value := os.Getenv(match[2 : len(match)-1])
		if value == "" {
			err = fmt.Errorf("the environment variable %s is unset or empty", match)
		}
		return value
	})
	if len(text) > maxValueBytes {
		return "", tooLong
	}
	return text, err
}

func parseDuration(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * day, err
	}
	return time.ParseDuration(text)
}
