// Package api embeds the HTTP contract, from which routes, types and validation derive.
package api

import _ "embed"

// Spec is the OpenAPI 3.0 document.
//
//go:embed openapi.yaml
var Spec []byte
