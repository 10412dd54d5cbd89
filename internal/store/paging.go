package store

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// The size of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Replan makes PostgreSQL plan a query for its values. A prepared statement's
// generic plan can use neither a partial index nor the rarity of a value.
const Replan = pgx.QueryExecModeCacheDescribe

// Paging asks for one page of a list. Lists run from newest to oldest.
type Paging struct {
	Cursor string // an earlier page's Next; anything else is ErrBadCursor
	Limit  int    // zero for DefaultPageSize
}

func (p Paging) size() int {
	if p.Limit <= 0 {
		return DefaultPageSize
	}
	return min(p.Limit, MaxPageSize)
}

// limitSQL fetches one row too many, which tells whether there are more.
func (p Paging) limitSQL() string { return " LIMIT " + strconv.Itoa(p.size()+1) }

// position is a row's place in a list that is sorted by a number or time, then by a tie-breaker.
type position struct {
	n   int64
	tie string
}

func (p position) time() time.Time { return time.UnixMicro(p.n) }

func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(p.n, 10) + " " + p.tie))
}

// after gives the place at which the page starts, or nil for the first page.
func (p Paging) after() (*position, error) {
	if p.Cursor == "" {
		return nil, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return nil, ErrBadCursor
	}
	digits, tie, ok := strings.Cut(string(text), " ")
	n, err := strconv.ParseUint(digits, 10, 62) // any more is past PostgreSQL's last date
	if !ok || err != nil || !Storable(tie) {
		return nil, ErrBadCursor
	}
	return &position{int64(n), tie}, nil
}

// pageOf cuts rows fetched with limitSQL down to a page.
func pageOf[T any](rows []T, p Paging, place func(*T) position) Page[T] {
	if len(rows) <= p.size() {
		return Page[T]{Items: rows}
	}
	rows = rows[:p.size()]
	return Page[T]{Items: rows, More: true, Next: place(&rows[len(rows)-1]).cursor()}
}

// conditions builds a WHERE clause whose values all travel as parameters.
type conditions struct {
	terms []string
	args  []any
}

// add appends a term, in which each ? stands for the next value.
func (c *conditions) add(term string, values ...any) {
	for _, value := range values {
		c.args = append(c.args, value)
		term = strings.Replace(term, "?", "$"+strconv.Itoa(len(c.args)), 1)
	}
	c.terms = append(c.terms, term)
}

// equal filters on a text column, unless the value is empty.
func (c *conditions) equal(column, value string) {
	switch {
	case !Storable(value):
		c.add("false")
	case value != "":
		c.add(column+" = ?", value)
	}
}

func (c *conditions) sql() string { return " WHERE " + strings.Join(c.terms, " AND ") }

func (c *conditions) queryArgs() []any { return append([]any{Replan}, c.args...) }
