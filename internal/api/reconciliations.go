package api

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/money"
	"payonce/internal/reconcile"
	"payonce/internal/store"
)

func (s *server) CreateReconciliation(c echo.Context, params wire.CreateReconciliationParams) error {
	if err := checkEncoding(c.Request()); err != nil {
		return err
	}
	if strings.HasPrefix(c.Request().Header.Get("Content-Type"), "multipart/") {
		return refuse(codeEncoding, "Send the file itself as the body, not a form. With curl, that is --data-binary @FILE.")
	}
	options, err := reconcile.ParseOptions(params.From, params.To, string(params.Decimal), string(params.DateOrder), params.TimeZone)
	if err != nil {
		return uploadProblem(err)
	}
	k, body := callOf(c), &upload{c: c}
	r, replayed, err := s.Reports.Upload(k.ctx, k.Tenant, reconcile.Upload{
		Provider: params.Provider, FileName: params.FileName, Actor: k.Name, Options: options, Body: body,
	})
	if body.err != nil && !errors.Is(body.err, io.EOF) {
		return unreadable(body.err)
	}
	if err != nil {
		return uploadProblem(err)
	}
	locate(c, "/reconciliations/"+r.ID, replayed)
	out := fromReconciliation(&r)
	return reply(c, http.StatusAccepted, &out)
}

// upload may take long, as long as bytes keep coming.
type upload struct {
	c   echo.Context
	err error
}

func (u *upload) Read(p []byte) (n int, _ error) {
	// Past the end, a read deadline would cancel the request's context.
	if u.err == nil {
		allowRead(u.c, writeTimeout)
		n, u.err = u.c.Request().Body.Read(p)
	}
	return n, u.err
}

func uploadProblem(err error) error {
	wrong, ok := errors.AsType[*reconcile.InputError](err)
	switch {
	case ok && wrong.Field == "body":
		return refuse(store.CodeInvalid, "The body "+wrong.Detail+".")
	case ok:
		return badParameter(wrong.Field, wrong.Detail)
	case errors.Is(err, reconcile.ErrTooLarge):
		return tooLarge(reconcile.MaxBytes)
	}
	return err
}

func (s *server) ListReconciliations(c echo.Context, params wire.ListReconciliationsParams) error {
	k := callOf(c)
	page, err := s.Reports.List(k.ctx, k.Tenant, params.Cursor, pageSize(params.Limit))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.ReconciliationList{Data: each(page.Items, fromReconciliation), NextCursor: page.Next, HasMore: page.More})
}

func (s *server) GetReconciliation(c echo.Context, id string) error {
	k := callOf(c)
	r, err := s.Reports.Get(k.ctx, k.Tenant, id)
	if err != nil {
		return err
	}
	page, err := s.Reports.Findings(k.ctx, k.Tenant, id, "", "", store.DefaultPageSize)
	if err != nil {
		return err
	}
	out := fromReconciliation(&r)
	out.Findings, out.FindingsCursor = each(page.Items, fromFinding), page.Next
	return reply(c, http.StatusOK, &out)
}

func (s *server) ListFindings(c echo.Context, id string, params wire.ListFindingsParams) error {
	k := callOf(c)
	page, err := s.Reports.Findings(k.ctx, k.Tenant, id, reconcile.Class(params.Class), params.Cursor, pageSize(params.Limit))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.FindingList{Data: each(page.Items, fromFinding), NextCursor: page.Next, HasMore: page.More})
}

func fromReconciliation(r *reconcile.Reconciliation) wire.Reconciliation {
	counts := map[string]int{}
	for _, class := range reconcile.Classes {
		counts[string(class)] = r.Counts[class]
	}
	return wire.Reconciliation{
		ID: r.ID, Provider: r.Provider, Status: wire.ReconciliationStatus(r.Status), Error: r.Error,
		FileName: r.FileName, Format: string(r.Format), Sha256: r.SHA256, SizeBytes: r.SizeBytes,
		From: r.Options.From.UTC(), To: r.Options.To.UTC(),
		UploadedBy: r.UploadedBy, CreatedAt: r.CreatedAt.UTC(), FinishedAt: r.FinishedAt.UTC(),
		Progress: wire.Progress{Phase: string(r.Phase), RowsDone: r.RowsDone, RowsTotal: r.RowsTotal},
		Counts:   counts, Resolved: r.Resolved, Warnings: r.Warnings,
	}
}

func fromFinding(f *reconcile.Finding) wire.Finding {
	stated := func(sum money.Money) string {
		if sum.Currency == "" {
			return ""
		}
		return sum.Decimal()
	}
	return wire.Finding{
		Class: wire.FindingClass(f.Class), Row: f.Row, Type: f.Type, At: f.At.UTC(), Detail: f.Detail,
		AttemptID: string(f.AttemptID), ProviderReference: f.ProviderRef,
		Amount: stated(f.Amount), Currency: string(f.Amount.Currency),
		OurAmount: stated(f.OurAmount), OurCurrency: string(f.OurAmount.Currency), OurStatus: wire.Status(f.OurStatus),
	}
}
