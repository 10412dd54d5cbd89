package app_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
	"payonce/internal/config"
	"payonce/internal/doctor"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/tenants"
)

func examine(t *testing.T, databaseURL, configYAML string) *doctor.Report {
	t.Helper()
	cfg, err := config.Parse([]byte(configYAML))
	require.NoError(t, err)
	built, err := tenants.Build(cfg)
	require.NoError(t, err)
	report, err := doctor.Examine(t.Context(), databaseURL, built)
	require.NoError(t, err)
	return report
}

func TestDoctorMeasuresAProviderOnceItHasEnoughSends(t *testing.T) {
	t.Parallel()
	rig := apptest.NewRig(t, "fence: true")
	awaitRunPaid(rig.ERP, postRun(rig.ERP, "few", 3, ""))
	require.Contains(t, examine(t, rig.DatabaseURL, rig.Config).String(), "too few samples to judge latency: 3 answered")

	awaitRunPaid(rig.ERP, postRun(rig.ERP, "more", 100, ""))
	report := examine(t, rig.DatabaseURL, rig.Config).String()
	require.Regexp(t, `connect +[1-9](.|\n)*response +\d{2,3} .*\n.*these sends support call_timeout \d+s`, report)
	require.NotContains(t, report, "test-token")
}

func TestDoctorWarnsOfWeakDurabilityAndChangesNothing(t *testing.T) {
	t.Parallel()
	database, err := url.Parse(pgtest.URL(t))
	require.NoError(t, err)
	settings := database.Query()
	settings.Set("synchronous_commit", "off")
	database.RawQuery = settings.Encode()

	report := examine(t, database.String(), bankConfig(apptest.NewSandbox(t), "")).String()
	require.Contains(t, report, "warn  synchronous_commit is off")
	require.Contains(t, report, "warn  the schema is at version 0")
	require.Contains(t, report, "warn  there is no fence")
	require.Zero(t, queryValue[int](t, database.String(), `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`))
}
