package console

import (
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"payonce/internal/reconcile"
)

const (
	maxFields     = 16
	maxFieldBytes = 1 << 10
)

type reportSummary struct{ reconcile.Reconciliation }

// Matched counts the rows that agree with their attempts.
func (r reportSummary) Matched() int { return r.Counts[reconcile.Matched] }

// Pressing counts the findings that a person should read.
func (r reportSummary) Pressing() (total int) {
	for class, n := range r.Counts {
		if class.Pressing() {
			total += n
		}
	}
	return total
}

type reportList struct {
	Items     []reportSummary
	Pager     pager
	Providers []string
	Form      url.Values // as last submitted
	MaxBytes  int64
}

func (c *Console) listReports(e echo.Context) error { return c.showReports(e, view{}, nil) }

func (c *Console) showReports(e echo.Context, v view, form url.Values) error {
	t := userOf(e).Tenant
	found, err := c.reports.List(e.Request().Context(), t, e.QueryParam("cursor"), pageSize)
	if err != nil {
		return err
	}
	list := reportList{
		Pager: newPager(e, found.Next, found.More), Providers: slices.Sorted(maps.Keys(t.Providers)),
		Form: form, MaxBytes: reconcile.MaxBytes,
	}
	for _, r := range found.Items {
		list.Items = append(list.Items, reportSummary{r})
	}
	v.Template, v.Title, v.Data = "reports", "Reports", list
	return c.show(e, v)
}

type reportPage struct {
	reportSummary
	Classes  []link
	Findings []reconcile.Finding
	Pager    pager
}

func (c *Console) showReport(e echo.Context) error {
	ctx, t := e.Request().Context(), userOf(e).Tenant
	r, err := c.reports.Get(ctx, t, e.Param("id"))
	if err != nil {
		return err
	}
	found, err := c.reports.Findings(ctx, t, r.ID, reconcile.Class(e.QueryParam("class")), e.QueryParam("cursor"), pageSize)
	if err != nil {
		return err
	}
	classes := slices.DeleteFunc(slices.Clone(reconcile.Classes[:]), func(c reconcile.Class) bool { return r.Counts[c] == 0 })
	links := tabs(e, "class", "All", classes...)
	for i, class := range classes {
		links[i+1].Label += " · " + count(r.Counts[class])
	}
	if r.Status == reconcile.Running {
		e.Response().Header().Set("Refresh", "2")
	}
	return c.show(e, view{Template: "report", Title: "Report", Data: reportPage{
		reportSummary{r}, links, found.Items, newPager(e, found.Next, found.More),
	}})
}

// uploadReport streams the file to the database, so it reads the form itself.
func (c *Console) uploadReport(e echo.Context) error {
	if err := allowTransfer(e); err != nil {
		return err
	}
	e.Request().Body = http.MaxBytesReader(e.Response(), e.Request().Body, reconcile.MaxBytes+maxFormBytes)
	form, file, err := readUpload(e.Request())
	if err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, "The upload could not be read. It needs the form’s fields, and then a file.")
	}
	u := userOf(e)
	if err := u.checkCSRF(form.Get("csrf")); err != nil {
		return err
	}
	upload := reconcile.Upload{Provider: form.Get("provider"), FileName: file.FileName(), Actor: u.Name, Body: file}
	upload.Options, err = reconcile.ParseOptions(form.Get("from"), form.Get("to"), form.Get("decimal"), form.Get("date_order"), form.Get("time_zone"))
	var r reconcile.Reconciliation
	var replayed bool
	if err == nil {
		r, replayed, err = c.reports.Upload(e.Request().Context(), u.Tenant, upload)
	}
	if status, why, ok := refusal(err); ok {
		// A browser shows no reply until it has sent the whole file.
		_, _ = io.Copy(io.Discard, file)
		return c.showReports(e, view{Status: status, Problem: why}, form)
	}
	switch {
	case err != nil:
		return err
	case replayed:
		return done(e, "/reports/"+r.ID, doneReplayed)
	}
	return e.Redirect(http.StatusSeeOther, root+"/reports/"+r.ID)
}

// readUpload reads a form's fields, and stops at the start of its file.
func readUpload(r *http.Request) (url.Values, *multipart.Part, error) {
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, nil, err
	}
	form := url.Values{}
	for range maxFields {
		part, err := parts.NextPart()
		if err != nil || part.FormName() == "file" {
			return form, part, err
		}
		value, err := io.ReadAll(http.MaxBytesReader(nil, part, maxFieldBytes))
		if err != nil {
			return nil, nil, err
		}
		form.Set(part.FormName(), string(value))
	}
	return nil, nil, errors.New("too many fields")
}
