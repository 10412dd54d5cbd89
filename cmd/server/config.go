package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

type configCmd struct {
	Check configCheckCmd `cmd:"" help:"Check the file and print the settings in force. Calls nothing."`
}

type configCheckCmd struct{ configFlag }

func (c *configCheckCmd) Run() error {
	built, err := c.tenants()
	if err != nil {
		return err
	}
	lines := []string{c.Config + " is valid."}
	for _, t := range built {
		lines = append(lines, "tenant "+t.Name)
		for _, name := range slices.Sorted(maps.Keys(t.Providers)) {
			p, traits := t.Providers[name].Config, t.Providers[name].Traits()
			lines = append(lines, fmt.Sprintf(
				"  provider %s: type %s, key_window %s, lookup %t, fence %t, call_timeout %s, min_budget %s, max_sends %d, max_in_flight %d, rate_limit %g",
				name, p.Type, traits.KeyWindow, traits.Payment.Lookup, traits.Payment.Fence, p.CallTimeout, p.MinBudget, p.MaxSends, p.MaxInFlight, traits.RateLimit))
		}
		for _, endpoint := range t.Config.Notify {
			lines = append(lines, "  notify "+endpoint.Name)
		}
	}
	_, err = fmt.Println(strings.Join(lines, "\n"))
	return err
}
