package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

// gate is what the spec says must hold before an operation's handler runs.
type gate struct {
	*server
	roles      []string // empty where no token is needed
	lane       laneName
	parameters openapi3.Parameters
	query      bool // the handler takes a database connection to itself
}

// call is one admitted request.
type call struct {
	store.Principal                 // a webhook's has only the tenant
	ctx             context.Context // ends with the request, or at the lane's time limit
	limits          *laneLimits
	pass            pass
	poll            longPoll
}

const callKey = "payonce.call"

func callOf(c echo.Context) *call {
	k, _ := c.Get(callKey).(*call)
	return k
}

func newGate(s *server, method string, op *openapi3.Operation) *gate {
	g := &gate{server: s, roles: rolesOf(op), lane: requestLane, parameters: op.Parameters, query: method == http.MethodGet}
	if name, ok := op.Extensions["x-lane"].(string); ok {
		g.lane = laneName(name)
	}
	if len(g.roles) == 0 && op.Security == nil {
		panic("operation " + op.OperationID + " has neither x-roles nor an empty security list")
	}
	return g
}

func rolesOf(op *openapi3.Operation) []string {
	listed, _ := op.Extensions["x-roles"].([]any)
	roles := make([]string, len(listed))
	for i, role := range listed {
		roles[i] = fmt.Sprint(role)
	}
	return roles
}

func (g *gate) wrap(next echo.HandlerFunc) echo.HandlerFunc {
	if len(g.roles) == 0 && g.lane != webhookLane {
		return next
	}
	limits := limitsOf[g.lane]
	waits := g.parameters.GetByInAndName(openapi3.ParameterInHeader, "Prefer") != nil
	admit := func(c echo.Context) error {
		k, r := callOf(c), c.Request()
		defer k.begin(c)()
		if err := g.identify(c, k); err != nil {
			return err
		}
		if !store.Storable(r.URL.Path) {
			return store.ErrNotFound
		}
		if r.ContentLength > limits.body {
			return tooLarge(limits.body)
		}
		if err := g.lanes[k.Tenant.ID][g.lane].enter(&k.pass, r.ContentLength); err != nil {
			return err
		}
		if g.query {
			if err := k.pass.takeTurn(k.ctx); err != nil {
				return err
			}
		}
		return next(c)
	}
	return func(c echo.Context) error {
		k := &call{limits: limits}
		c.Set(callKey, k)
		defer k.pass.leave()
		if waits {
			if k.poll.wait = parseWait(strings.Join(c.Request().Header["Prefer"], ",")); k.poll.wait > 0 {
				return g.hold(c, k, admit)
			}
		}
		return admit(c)
	}
}

// begin starts a stretch of work under the lane's time limit.
func (k *call) begin(c echo.Context) (end func()) {
	var cancel context.CancelFunc
	k.ctx, cancel = context.WithTimeout(c.Request().Context(), k.limits.timeout)
	return func() {
		cancel()
		k.ctx = nil
		k.pass.endTurn()
	}
}

// identify finds the tenant: a provider names it in the path, anyone else by a token.
func (g *gate) identify(c echo.Context, k *call) error {
	if g.lane == webhookLane {
		var known bool
		if k.Tenant, known = g.Store.Tenant(c.Param("tenant")); !known {
			return store.ErrNotFound
		}
		return nil
	}
	scheme, secret, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return refuse(codeUnauthorized, `Send the header "Authorization: Bearer TOKEN".`)
	}
	token, err := g.Store.Authenticate(k.ctx, strings.TrimSpace(secret))
	if errors.Is(err, store.ErrBadToken) {
		return refuse(codeUnauthorized, "The token is unknown or revoked.")
	}
	if err != nil {
		return err
	}
	if !slices.Contains(g.roles, string(token.Role)) {
		return refuse(store.CodeForbidden, fmt.Sprintf("This needs the role %s, and the token has the role %s.", strings.Join(g.roles, " or "), token.Role))
	}
	k.Principal = token
	return checkParameters(c, g.parameters)
}
