package api_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	contract "payonce/api"
	"payonce/internal/api/wire"
)

func loadSpec(t *testing.T) *openapi3.T {
	spec, err := openapi3.NewLoader().LoadFromData(contract.Spec)
	require.NoError(t, err)
	return spec
}

func TestTheSpecIsValid(t *testing.T) { require.NoError(t, loadSpec(t).Validate(t.Context())) }

func TestTheContractIsServedInThreeFormsWithoutAToken(t *testing.T) {
	r, spec := start(t), loadSpec(t)
	expect[wire.Health](r.nobody.do("GET /healthz", ""), 200)
	expect[wire.Health](r.nobody.do("GET /readyz", ""), 200)
	require.Equal(t, string(contract.Spec), r.nobody.do("GET /openapi.yaml", "").body)

	text := r.nobody.do("GET /swagger.json", "").body
	require.NotContains(t, text, "#/components/")
	var swagger openapi2.T
	require.NoError(t, json.Unmarshal([]byte(text), &swagger))
	require.Equal(t, strings.TrimPrefix(r.url, "http://"), swagger.Host)
	require.Equal(t, "#/definitions/Problem", swagger.Responses["Conflict"].Schema.Ref)
	require.Equal(t, []string{"text/csv"}, swagger.Paths["/export"].Get.Produces)
	back, err := openapi2conv.ToV3(&swagger)
	require.NoError(t, err)
	require.NoError(t, back.Validate(t.Context()))

	page := r.nobody.do("GET /docs", "")
	require.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'")
	require.NotRegexp(t, `(src|href)="(https?:)?//`, page.body)
	for _, link := range regexp.MustCompile(`href="#(\w+)"`).FindAllStringSubmatch(page.body, -1) {
		require.True(t, strings.Contains(page.body, `id="`+link[1]+`"`), link[1])
	}
	for path, routes := range spec.Paths.Map() {
		for method, op := range routes.Operations() {
			require.NotNil(t, back.Paths.Value(path).GetOperation(method))
			require.True(t, strings.Contains(page.body, `id="`+op.OperationID+`"`), op.OperationID)
		}
	}
}
