package console

import (
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

type auditList struct {
	Items   []auditRow
	Pager   pager
	Subject string
}

type auditRow struct {
	store.AuditEntry
	OfCase bool
}

func (c *Console) listAudit(e echo.Context) error {
	filter := store.AuditFilter{Subject: e.QueryParam("subject")}
	found, err := c.store.AuditLog(e.Request().Context(), userOf(e).Tenant, filter, paging(e))
	if err != nil {
		return err
	}
	list := auditList{Pager: newPager(e, found.Next, found.More), Subject: filter.Subject}
	for _, entry := range found.Items {
		list.Items = append(list.Items, auditRow{entry, strings.HasPrefix(entry.Subject, "case_")})
	}
	return c.show(e, view{Template: "audit", Title: "Audit log", Data: list})
}
