package api

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/store"
)

func (s *server) ReceiveWebhook(c echo.Context, _, providerName string) error {
	k := callOf(c)
	account := k.Tenant.Providers[providerName]
	if account == nil {
		return store.ErrNotFound
	}
	body, err := readBody(c)
	if err != nil {
		return err
	}
	notices, err := account.ReadWebhook(c.Request().Header, body)
	if errors.Is(err, provider.ErrBadSignature) {
		return refuse(codeBadSignature, "The signature does not verify with any of this provider's webhook_secrets.")
	}
	if err != nil {
		s.Log.Warn("unreadable webhook", "tenant", k.Tenant.Name, "provider", account.Name, "error", hideCards(err.Error()))
		return refuse(codeBadWebhook, "The body is not a webhook of this provider: "+hideCards(err.Error())+".")
	}
	if len(notices) > 0 {
		if err := s.Store.Notice(k.ctx, k.Tenant, account.Name, attempt.FromWebhook, notices); err != nil {
			return err
		}
	}
	return send(c, http.StatusOK, echo.MIMETextPlainCharsetUTF8, []byte(account.Traits().WebhookReply))
}
