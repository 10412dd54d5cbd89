package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

const (
	maxProblems = 20
	maxNodes    = 200_000 // counted through aliases, which can multiply a small file
	maxMerges   = 8       // merges within merges
	maxKeyShown = 64
)

// decoder fills the config's types from the YAML tree. The library's decoder would quote
// values in its errors, turn a token such as 0123 into a number and lose the line numbers.
type decoder struct {
	anchors  map[string]ast.Node
	lines    map[string]int // of every path that the file sets
	nodes    int
	problems []error
}

func newDecoder(root ast.Node) *decoder {
	d := &decoder{anchors: map[string]ast.Node{}, lines: map[string]int{"": 1}}
	for _, node := range ast.Filter(ast.AnchorType, root) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken()
		if _, taken := d.anchors[name.Value]; taken {
			d.failAt(name.Position.Line, "", "this anchor's name is already in use")
		}
		d.anchors[name.Value] = anchor.Value
	}
	return d
}

func (d *decoder) err() error { return errors.Join(d.problems...) }

func (d *decoder) isSet(path string) bool { return d.lines[path] != 0 }

// fail records a problem at path's line or, where path is absent, at that of its nearest parent.
func (d *decoder) fail(path, format string, args ...any) {
	at := path
	for !d.isSet(at) {
		at = at[:max(0, strings.LastIndexAny(at, ".["))]
	}
	d.failAt(d.lines[at], path, fmt.Sprintf(format, args...))
}

func (d *decoder) failAt(line int, path, message string) {
	if path != "" {
		message = path + ": " + message
	}
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, fmt.Errorf("line %d: %s", line, message))
	}
}

// resolve looks through an anchor or alias. It returns nil for no value, or after a failure.
func (d *decoder) resolve(node ast.Node, path string) ast.Node {
	if d.nodes++; d.nodes > maxNodes {
		if d.nodes == maxNodes+1 {
			d.fail(path, "the config has more than %d values", maxNodes)
		}
		return nil
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		node = n.Value
	case *ast.AliasNode:
		if node = d.anchors[n.Value.GetToken().Value]; node == nil {
			d.failAt(n.GetToken().Position.Line, path, "no anchor has this alias's name")
		}
	}
	if node == nil || node.Type() == ast.NullType {
		return nil
	}
	return node
}

func (d *decoder) decode(node ast.Node, into reflect.Value, path string) {
	if node = d.resolve(node, path); node == nil {
		return
	}
	if !d.isSet(path) {
		d.lines[path] = node.GetToken().Position.Line
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into.Kind() {
	case reflect.Struct:
		d.decodeStruct(node, into, path)
	case reflect.Map:
		d.decodeNamed(node, into, path)
	case reflect.Slice:
		d.decodeList(node, into, path)
	default:
		if err := decodeScalar(node, into); err != nil {
			d.fail(path, "%v", err)
		}
	}
}

func (d *decoder) decodeStruct(node ast.Node, into reflect.Value, path string) {
	fields := map[string]reflect.Value{}
	for field, value := range into.Fields() {
		fields[field.Tag.Get("yaml")] = value
	}
	for _, m := range d.members(node, path, 0) {
		if field, known := fields[m.key]; known {
			d.decode(m.value, field, join(path, m.key))
		} else {
			d.failAt(m.line, join(path, m.key), "unknown key; the keys here are "+strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
}

func (d *decoder) decodeNamed(node ast.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, m := range d.members(node, path, 0) {
		at := join(path, m.key)
		d.lines[at] = m.line
		d.checkName(at, m.key)
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(m.value, value, at)
		into.SetMapIndex(reflect.ValueOf(m.key), value)
	}
}

func (d *decoder) decodeList(node ast.Node, into reflect.Value, path string) {
	list, ok := node.(*ast.SequenceNode)
	if !ok {
		d.fail(path, "must be a list")
		return
	}
	for i := 0; i < len(list.Values) && d.nodes <= maxNodes; i++ {
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		d.decode(list.Values[i], into.Index(i), index(path, i))
	}
}

type member struct {
	key   string
	line  int
	value ast.Node
}

// members lists a mapping's own entries, then those that its << keys add.
func (d *decoder) members(node ast.Node, path string, merges int) []member {
	mapping, ok := node.(*ast.MappingNode)
	if !ok || merges > maxMerges {
		d.fail(path, "must be a mapping of keys to values")
		return nil
	}
	var own, merged []member
	seen := map[string]bool{}
	for _, entry := range mapping.Values {
		if d.resolve(entry, path) == nil {
			return nil
		}
		key := entry.Key.GetToken()
		switch {
		case entry.Key.IsMergeKey():
			merged = append(merged, d.members(d.resolve(entry.Value, path), path, merges+1)...)
		case seen[key.Value]:
			d.failAt(key.Position.Line, join(path, key.Value), "is given twice")
		default:
			seen[key.Value] = true
			own = append(own, member{key.Value, key.Position.Line, entry.Value})
		}
	}
	for _, m := range merged {
		if !seen[m.key] {
			seen[m.key] = true
			own = append(own, m)
		}
	}
	return own
}

// join cuts the key where a value may have run into it, as in {token=sk_live_1}.
func join(path, key string) string {
	if end := strings.IndexAny(key, ":= \t\n"); end >= 0 {
		key = key[:end] + "…"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%.*s", path, maxKeyShown, key), ".")
}

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
