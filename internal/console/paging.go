package console

import (
	"maps"
	"net/url"

	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

// pageSize is the number of rows in a list.
const pageSize = 50

func paging(e echo.Context) store.Paging {
	return store.Paging{Cursor: e.QueryParam("cursor"), Limit: pageSize}
}

// A pager links to the neighbours of one page of a list.
type pager struct{ First, Next string }

func newPager(e echo.Context, next string, more bool) pager {
	var p pager
	if e.QueryParam("cursor") != "" {
		p.First = relink(e, "cursor", "")
	}
	if more {
		p.Next = relink(e, "cursor", next)
	}
	return p
}

// tabs links to this list under each value of one filter. The empty value is labelled first.
func tabs[T ~string](e echo.Context, param, first string, values ...T) []link {
	links := []link{{first, relink(e, param, ""), e.QueryParam(param) == ""}}
	for _, v := range values {
		links = append(links, link{words(v), relink(e, param, string(v)), e.QueryParam(param) == string(v)})
	}
	return links
}

// relink is this page's address from its first row, with one parameter changed.
func relink(e echo.Context, param, value string) string {
	q := maps.Clone(e.QueryParams())
	q.Del("cursor")
	q.Del("done")
	q.Del(param)
	if value != "" {
		q.Set(param, value)
	}
	return (&url.URL{Path: e.Request().URL.Path, RawQuery: q.Encode()}).String()
}
