package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
	"payonce/internal/store"
)

func TestReconcileUploadsAReportAndPrintsWhatItFound(t *testing.T) {
	rig := apptest.NewRig(t, "")
	listed := rig.ERP.Await(rig.ERP.Pay("listed", "pm_ok", "").ID, "succeeded/confirmed")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, rig.Bank.URL+"/report.csv", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	report, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	command := reconcileCmd{
		File: filepath.Join(t.TempDir(), "march.csv"), URL: rig.URL, Provider: "bank", Token: rig.Token("acme", store.RoleOperator, "first"),
	}
	run := func(c reconcileCmd, content string) (printed, progress string, err error) {
		require.NoError(t, os.WriteFile(c.File, []byte(content), 0o600))
		var out, bar strings.Builder
		err = c.run(t.Context(), &out, &bar)
		return strings.Join(strings.Fields(out.String()), " "), bar.String(), err
	}

	printed, progress, err := run(command, string(report)+"x,y,succeeded,5.00,EUR,\nx,y,succeeded,\x1b[2J,EUR,\n")
	require.NoError(t, err)
	require.Contains(t, printed, "3 rows (http), 0 attempts resolved mismatched 0 unreadable 1 ours_only 0 provider_only 1 matched 1")
	require.Contains(t, printed, `unreadable row 4 column "amount"`)
	require.NotContains(t, printed, "\x1b")
	require.Contains(t, progress, "uploading")

	ambiguous := fmt.Sprintf("key,id,status,amount,currency\n%s,%s,succeeded,10.420,EUR\n", listed.ID, listed.ProviderReference)
	_, _, err = run(command, ambiguous)
	require.ErrorContains(t, err, `march.csv: row 2, column "amount": "10.420" is ambiguous`)
	command.Decimal, command.JSON = "point", true
	printed, _, err = run(command, ambiguous)
	require.NoError(t, err)
	require.Contains(t, printed, `"matched": 1`)

	command.Provider = "nobody"
	_, _, err = run(command, ambiguous)
	require.ErrorContains(t, err, "provider")
	command.Token = rig.ERP.Token
	_, _, err = run(command, ambiguous)
	require.ErrorContains(t, err, "403")
}
