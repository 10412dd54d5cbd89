package api_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
)

// The roles are restated here, so that a slip in the spec's x-roles cannot approve itself.
func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	r := start(t)
	for path, routes := range loadSpec(t).Paths.Map() {
		for method := range routes.Operations() {
			var allowed []string
			switch first := strings.Split(path, "/")[1]; {
			case slices.Contains([]string{"healthz", "readyz", "docs", "openapi.yaml", "swagger.json", "provider-webhooks"}, first):
				continue
			case method == "POST" && strings.HasPrefix(first, "payment-"):
				allowed = []string{"client"}
			case method == "POST":
				allowed = []string{"operator"}
			case slices.Contains([]string{"cases", "audit-log", "reconciliations"}, first):
				allowed = []string{"operator", "viewer"}
			default:
				allowed = []string{"client", "operator", "viewer"}
			}
			route := method + " " + regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "x")
			res := r.nobody.do(route, "")
			res.problem(401, "unauthorized")
			require.Contains(t, res.header.Get("WWW-Authenticate"), "Bearer")
			r.nobody.do(route, "", "Authorization: Bearer po_wrong").problem(401, "unauthorized")
			for role, caller := range map[string]caller{"client": r.client, "operator": r.first, "viewer": r.viewer} {
				res := caller.do(route, "")
				require.Equal(t, slices.Contains(allowed, role), res.status != 403, "%s as %s", route, role)
				require.Less(t, res.status, 500, res.body)
			}
		}
	}
}

func TestATenantSeesNothingOfAnother(t *testing.T) {
	r := start(t)
	c := r.stuck("INV-1")
	accepted := expect[wire.AcceptedRun](r.client.do("POST /payment-runs", run(item("k", "INV-2", "pm_1", tomorrow())), "Idempotency-Key: k"), 202)
	id := accepted.Items[0].AttemptID
	for _, route := range []string{
		"GET /payment-attempts/" + id, "GET /payment-attempts/" + id + "/history", "POST /payment-attempts/" + id + "/cancel",
		"GET /payment-runs/" + accepted.ID, "POST /payment-runs/" + accepted.ID + "/cancel",
		"GET /payment-attempts/%00", "GET /payment-runs/%ff",
	} {
		r.outsider.do(route, "").problem(404, "not_found")
	}
	r.outsider.do("POST /payment-attempts/"+id+"/refunds", `{"amount": "1"}`, "Idempotency-Key: r").problem(404, "not_found")
	r.outsideOperator.do("GET /cases/"+c.ID, "").problem(404, "not_found")
	r.outsideOperator.do("POST /cases/"+c.ID+"/proposal", `{"action": "mark_failed", "reason": "x"}`).problem(404, "not_found")
	for _, list := range []string{"/payment-attempts?", "/payment-runs?", "/events?", "/cases?", "/deliveries?"} {
		require.Empty(t, all[struct{}](r.outsideOperator, list), list)
	}
	theirs := expect[wire.Attempt](r.outsider.do("POST /payment-attempts", item("k", "INV-2", "pm_1", tomorrow())), 202)
	require.NotEqual(t, id, theirs.ID)
}
