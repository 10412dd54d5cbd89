package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (s *server) Export(c echo.Context, params wire.ExportParams) error {
	period, err := store.ParsePeriod(params.From, params.To, params.TimeZone)
	if wrong, ok := errors.AsType[*attempt.Refusal](err); ok && len(wrong.Fields) > 0 {
		return badParameter(wrong.Fields[0], strings.TrimPrefix(wrong.Detail, wrong.Fields[0]+" "))
	} else if err != nil {
		return err
	}
	k := callOf(c)
	err = s.Store.Export(k.ctx, k.Tenant, period, download{c, fmt.Sprintf("payonce-%s-%s.csv", params.From, params.To)})
	if err != nil && c.Response().Committed {
		s.Log.Warn("export broken off", "tenant", k.Tenant.Name, "error", err)
		panic(http.ErrAbortHandler) // a clean end would pass half a month for the whole
	}
	return err
}

// download sends its headers with the first bytes, so that an earlier failure can still be a problem.
type download struct {
	c        echo.Context
	fileName string
}

func (d download) Write(p []byte) (int, error) {
	allowWrite(d.c, writeTimeout)
	if !d.c.Response().Committed {
		d.c.Response().Header().Set("Content-Disposition", `attachment; filename="`+d.fileName+`"`)
		begin(d.c, http.StatusOK, "text/csv; charset=utf-8")
	}
	return d.c.Response().Write(p)
}
