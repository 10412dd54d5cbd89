package api

import (
	"encoding/json" // kin-openapi's types are written for it
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
)

// swagger converts a copy of the spec, after removing what Swagger 2.0 cannot say.
var swagger = sync.OnceValue(func() *openapi2.T {
	doc := must(loadSpec())
	doc.Components.Schemas["Metadata"].Value.Extensions = nil
	produces := map[string][]string{}
	for _, path := range doc.Paths.Map() {
		for _, op := range path.Operations() {
			for status, response := range op.Responses.Map() {
				if status[0] == '2' {
					produces[op.OperationID] = slices.Sorted(maps.Keys(response.Value.Content))
				}
			}
		}
	}
	for _, path := range doc.Paths.Map() {
		for _, op := range path.Operations() {
			for _, response := range op.Responses.Map() {
				simplifyResponse(response.Value)
			}
			if op.RequestBody != nil {
				for _, media := range op.RequestBody.Value.Content {
					media.Schema.Value.Format = "" // or a raw body would become a form upload
				}
			}
		}
	}
	converted := must(openapi2conv.FromV3(doc))
	for _, path := range converted.Paths {
		for _, op := range path.Operations() {
			op.Produces = produces[op.OperationID]
		}
	}
	return converted
})

func simplifyResponse(response *openapi3.Response) {
	// The converter keeps a schema only under this media type.
	for _, media := range response.Content {
		response.Content = openapi3.Content{echo.MIMEApplicationJSON: media}
	}
	for _, header := range response.Headers {
		header.Ref, header.Value.Required = "", false
	}
}

func (s *server) GetSwagger(c echo.Context) error {
	doc := *swagger()
	doc.Host, doc.Schemes = c.Request().Host, []string{"http"}
	if c.Scheme() == "https" {
		doc.Schemes = []string{"https"}
	}
	body, err := json.Marshal(&doc)
	if err != nil {
		return err
	}
	return send(c, http.StatusOK, echo.MIMEApplicationJSON, body)
}
