package console

import (
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

func (c *Console) export(e echo.Context) error {
	from, to := e.QueryParam("from"), e.QueryParam("to")
	period, err := store.ParsePeriod(from, to, e.QueryParam("time_zone"))
	if err != nil {
		return err
	}
	if err := allowTransfer(e); err != nil {
		return err
	}
	h := e.Response().Header()
	h.Set("Content-Type", "text/csv; charset=utf-8")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "payonce-" + from + "-to-" + to + ".csv"}))
	err = c.store.Export(e.Request().Context(), userOf(e).Tenant, period, e.Response())
	if err != nil { // the error page may yet take the file's place
		h.Del("Content-Type")
		h.Del("Content-Disposition")
	}
	return err
}

// allowTransfer lifts the server's timeouts for a large file.
func allowTransfer(e echo.Context) error {
	control, until := http.NewResponseController(e.Response()), time.Now().Add(time.Hour)
	return errors.Join(control.SetReadDeadline(until), control.SetWriteDeadline(until))
}
