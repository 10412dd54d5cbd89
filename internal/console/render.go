package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

//go:embed templates
var templateFiles embed.FS

var templates = parseTemplates("overview", "sign-in", "error", "cases", "case", "bulk", "attempts", "attempt",
	"runs", "run", "reports", "report", "deliveries", "audit")

func parseTemplates(pages ...string) map[string]*template.Template {
	version := assetVersion()
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"assetVersion": func() string { return version },
		"words":        words, "tone": toneOf, "meaning": meaning, "headline": headline, "entryTone": entryTone, "guide": guideTo,
		"count": count[int64], "number": count[int], "amount": amount, "amountOf": amountOf, "share": share,
		"stamp": stamp, "isoStamp": isoStamp, "ago": ago, "took": took, "size": size,
	}).ParseFS(templateFiles, "templates/layout.html", "templates/shared.html"))
	parsed := map[string]*template.Template{}
	for _, page := range pages {
		parsed[page] = template.Must(template.Must(shared.Clone()).ParseFS(templateFiles, "templates/"+page+".html"))
	}
	return parsed
}

// A view is what a handler asks to have shown.
type view struct {
	Template, Title string
	Data            any    // of the type that the template expects
	Status          int    // zero for 200
	Problem         string // why a form was refused
	Search          string
}

// A page is a view inside the frame that all pages share.
type page struct {
	view
	User      *user // nil when signed out
	Sections  []link
	OpenCases tally
	Done      string
}

type link struct {
	Label, URL string
	Current    bool
}

var sections = []link{
	{Label: "Overview", URL: root},
	{Label: "Cases", URL: root + "/cases"},
	{Label: "Attempts", URL: root + "/attempts"},
	{Label: "Runs", URL: root + "/runs"},
	{Label: "Reports", URL: root + "/reports"},
	{Label: "Deliveries", URL: root + "/deliveries"},
	{Label: "Audit log", URL: root + "/audit"},
}

func (c *Console) show(e echo.Context, v view) error {
	p := page{view: v, User: userOf(e), Done: confirmations[confirmation(e.QueryParam("done"))]}
	if p.User != nil && v.Template != "error" { // the error may be that there is no database
		var err error
		if p.OpenCases, err = c.openCases(e.Request().Context(), p.User.Tenant.ID); err != nil {
			return err
		}
	}
	for _, s := range sections {
		s.Current = e.Path() == s.URL || s.URL != root && strings.HasPrefix(e.Path(), s.URL+"/")
		p.Sections = append(p.Sections, s)
	}
	var html bytes.Buffer
	if err := templates[v.Template].ExecuteTemplate(&html, "layout", p); err != nil {
		return err
	}
	return e.HTMLBlob(cmp.Or(v.Status, http.StatusOK), html.Bytes())
}
