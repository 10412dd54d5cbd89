package config

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"payonce/internal/attempt"
)

const (
	maxSecrets   = 8 // each costs a signature on every webhook
	maxEndpoints = 32
	maxPeriod    = 366 * day
)

// safeName needs no escaping in a URL path, a metric's label or a log line.
var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

var eventTypes = []attempt.EventType{
	attempt.Pending.Event(), attempt.Succeeded.Event(), attempt.Failed.Event(), attempt.Unknown.Event(), attempt.EventReversed,
}

func (d *decoder) checkConfig(cfg *Config) {
	if len(cfg.Tenants) == 0 {
		d.fail("tenants", "needs at least one tenant")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Tenants)) {
		tenant := cfg.Tenants[name]
		d.checkTenant(join("tenants", name), &tenant)
		cfg.Tenants[name] = tenant
	}
}

func (d *decoder) checkTenant(path string, t *Tenant) {
	names := slices.Sorted(maps.Keys(t.Providers))
	if len(names) == 0 {
		d.fail(path+".providers", "needs at least one provider")
	}
	var needed time.Duration
	for _, name := range names {
		p := t.Providers[name]
		at := join(path+".providers", name)
		d.checkProvider(at, &p)
		d.checkLimits(at, &p)
		t.Providers[name] = p
		needed = max(needed, p.ProcessingLimit, p.Type.KeyWindow())
		if p.KeyWindow != nil {
			needed = max(needed, *p.KeyWindow)
		}
	}
	if t.DefaultProvider == "" && len(names) == 1 {
		t.DefaultProvider = names[0]
	}
	if t.DefaultProvider != "" && !slices.Contains(names, t.DefaultProvider) {
		d.fail(path+".default_provider", "must be one of this tenant's providers: %s", strings.Join(names, ", "))
	}
	if t.Retention != 0 && t.Retention < needed {
		d.fail(path+".retention", "must be at least %v, the longest key_window or processing_limit of this tenant's providers", needed)
	}
	d.checkEndpoints(path+".notify", t.Notify)
}

func (d *decoder) checkProvider(path string, p *Provider) {
	var required []string
	switch p.Type {
	case HTTP:
		required = []string{"url", "key_window"}
	case Stripe:
		required = []string{"token"}
	case Adyen:
		required = []string{"token", "account"}
	default:
		d.fail(path+".type", "must be http, stripe or adyen")
		return
	}
	present := map[string]bool{"url": p.URL != "", "key_window": p.KeyWindow != nil, "token": p.Token != "", "account": p.Account != ""}
	for _, key := range required {
		if !present[key] {
			d.fail(path+"."+key, "is required for type %s", p.Type)
		}
	}
	if p.Fence && p.Type != HTTP {
		d.fail(path+".fence", "is only for type http")
	}
	if p.URL != "" {
		d.checkURL(path+".url", p.URL)
	}
	if strings.ContainsAny(p.URL, "?#") {
		d.fail(path+".url", "is a base address, so it cannot have a query or a fragment")
	}
	d.checkLine(path+".token", string(p.Token))
	d.checkLine(path+".account", p.Account)
	d.checkSecrets(path+".webhook_secrets", p.WebhookSecrets, p.Type == HTTP)
}

func (d *decoder) checkLimits(path string, p *Provider) {
	limit(d, path+".call_timeout", &p.CallTimeout, 30*time.Second, time.Millisecond, 10*time.Minute)
	limit(d, path+".min_budget", &p.MinBudget, min(5*time.Second, p.CallTimeout), time.Millisecond, 10*time.Minute)
	if p.MinBudget > p.CallTimeout {
		d.fail(path+".min_budget", "cannot be more than call_timeout")
	}
	limit(d, path+".max_sends", &p.MaxSends, 6, 1, 100)
	limit(d, path+".max_in_flight", &p.MaxInFlight, 256, 1, 10_000)
	limit(d, path+".case_after", &p.CaseAfter, 15*time.Minute, 0, maxPeriod)
	limit(d, path+".processing_limit", &p.ProcessingLimit, 14*day, time.Millisecond, maxPeriod)
	p.BreakerFailures = cmp.Or(p.BreakerFailures, new(int))
	limit(d, path+".breaker_failures", p.BreakerFailures, 10, 0, 1_000_000)
	if p.KeyWindow != nil {
		// A longer window than the provider's own would let a resend charge twice.
		limit(d, path+".key_window", p.KeyWindow, 0, 0, cmp.Or(p.Type.KeyWindow(), 10*maxPeriod))
	}
	if p.RateLimit != nil && *p.RateLimit != 0 {
		limit(d, path+".rate_limit", p.RateLimit, 0, 0.001, 100_000)
	}
}

// limit gives an absent setting its default, and keeps a present one between low and high.
func limit[T cmp.Ordered](d *decoder, path string, value *T, fallback, low, high T) {
	if !d.isSet(path) {
		*value = fallback
	} else if cmp.Less(*value, low) || *value > high { // cmp.Less puts NaN below everything
		d.fail(path, "must be from %v to %v", low, high)
	}
}

func (d *decoder) checkEndpoints(list string, endpoints []Endpoint) {
	if len(endpoints) > maxEndpoints {
		d.fail(list, "has more than %d endpoints", maxEndpoints)
	}
	seen := map[string]bool{}
	for i, e := range endpoints {
		path := index(list, i)
		d.checkName(path+".name", e.Name)
		if seen[e.Name] {
			d.fail(path+".name", "is the name of an earlier endpoint")
		}
		seen[e.Name] = true
		d.checkURL(path+".url", e.URL)
		if len(e.Secrets) == 0 {
			d.fail(path+".secrets", "needs at least one secret to sign with")
		}
		d.checkSecrets(path+".secrets", e.Secrets, true)
		for j, event := range e.Events {
			if !slices.Contains(eventTypes, event) {
				d.fail(index(path+".events", j), "must be one of %v", eventTypes)
			}
		}
	}
}

func (d *decoder) checkName(path, name string) {
	if !safeName.MatchString(name) {
		d.fail(path, "a name is 1 to 63 letters, digits, - and _, and starts with a letter or digit")
	}
}

func (d *decoder) checkURL(path, text string) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		d.fail(path, "must be an address such as https://host.example/path")
	case u.User != nil:
		d.fail(path, "cannot hold a user or password, because addresses are stored and shown")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		d.fail(path, "must use https; plain http is only for loopback")
	}
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && addr.IsLoopback())
}

// checkLine catches the line break that a secret read from a file often brings along.
func (d *decoder) checkLine(path, text string) {
	if strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text {
		d.fail(path, "has a line break, a control character or a space at one end")
	}
}

func (d *decoder) checkSecrets(list string, secrets []Secret, standard bool) {
	if len(secrets) > maxSecrets {
		d.fail(list, "has more than %d secrets", maxSecrets)
	}
	for i, secret := range secrets {
		path := index(list, i)
		d.checkLine(path, string(secret))
		if strings.TrimPrefix(string(secret), "whsec_") == "" {
			d.fail(path, "is empty")
		} else if _, err := standardwebhooks.NewWebhook(string(secret)); standard && err != nil {
			d.fail(path, "must be a Standard Webhooks secret: whsec_ and then base64")
		}
	}
}
