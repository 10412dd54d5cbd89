package api_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
)

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestTheAPIPageListsEveryRoute(t *testing.T) {
	page := readDoc(t, "api.md")
	for path, routes := range loadSpec(t).Paths.Map() {
		for method := range routes.Operations() {
			require.Contains(t, page, "`"+method+" "+path+"`")
		}
	}
}

// An example is a request, then the parts of its reply that must be there.
var example = regexp.MustCompile("(?s)```http\n(.*?)\n\n(?:(\\{.*?)\n\n)?(\\d{3}) (.*?)\n\n(.*?)\n```")

func TestTheERPGuidesExamplesRun(t *testing.T) {
	t.Parallel()
	r := apptest.NewRig(t, "fence: true")
	guide := readDoc(t, "erp-guide.md")
	examples := example.FindAllStringSubmatch(guide, -1)
	require.Len(t, examples, strings.Count(guide, "```http"))
	named := map[string]string{}
	for _, parts := range examples {
		head := strings.Split(parts[1], "\n")
		for name, value := range named {
			head[0] = strings.ReplaceAll(head[0], name, value)
		}
		res := r.ERP.Do(head[0], parts[2], head[1:]...)
		require.Equal(t, parts[3], strconv.Itoa(res.Status), "%s: %s", head[0], res.Body)
		for _, header := range strings.Split(parts[4], "\n")[1:] {
			name, value, _ := strings.Cut(header, ": ")
			require.Equal(t, value, res.Header.Get(name), head[0])
		}
		var want, got any
		require.NoError(t, json.Unmarshal([]byte(parts[5]), &want))
		require.NoError(t, json.Unmarshal(res.Body, &got))
		requireShown(t, want, got, named, head[0]+": "+string(res.Body))
	}
	require.Equal(t, 1, r.Bank.Charges(named["{payment}"]))
}

// requireShown checks that got has all of want. A {name} takes its value where it first appears.
func requireShown(t *testing.T, want, got any, named map[string]string, where string) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for name, value := range want {
			requireShown(t, value, object[name], named, where)
		}
	case []any:
		array, _ := got.([]any)
		require.Len(t, array, len(want), where)
		for i := range want {
			requireShown(t, want[i], array[i], named, where)
		}
	case string:
		if strings.HasPrefix(want, "{") {
			if named[want] == "" {
				named[want], _ = got.(string)
			}
			want = named[want]
		}
		require.Equal(t, want, got, where)
	default:
		require.Equal(t, want, got, where)
	}
}
