package telemetry_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	program, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("promtool is not on the PATH")
	}
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestAlertsFireWhenTheyShouldAndOnlyThen(t *testing.T) {
	promtool(t, "check", "rules", "../../deploy/alerts.yaml")
	promtool(t, "test", "rules", "../../deploy/alerts_test.yaml")
}

func TestTheDashboardsQueriesAreValid(t *testing.T) {
	text, err := os.ReadFile("../../deploy/grafana-dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(text, &dashboard, json.MatchCaseInsensitiveNames(true)))
	require.NotEmpty(t, dashboard.Panels)

	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules = fmt.Appendf(rules, "  - {record: panel_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, rules, 0o600))
	promtool(t, "check", "rules", path)
}
