package jobs

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// Driver is River's pgx driver with wake-ups inside the process in place of
// LISTEN and NOTIFY, which serialise commits and do not cross PgBouncer.
// Jobs that other instances insert are found by polling.
type Driver struct {
	*riverpgxv5.Driver
	pool  *pgxpool.Pool
	wakes chan *riverdriver.Notification

	mu     sync.Mutex
	handed []*rivertype.JobRow
}

// NewDriver wraps a pool.
func NewDriver(pool *pgxpool.Pool) *Driver {
	return &Driver{Driver: riverpgxv5.New(pool), pool: pool, wakes: make(chan *riverdriver.Notification, 1024)}
}

// Wake tells this process's client that a queue has jobs. A dropped wake-up only delays them.
func (d *Driver) Wake(queue string) {
	select {
	case d.wakes <- &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue":"` + queue + `"}`}:
	default:
	}
}

// SupportsListenNotify stops River from sending NOTIFY.
func (*Driver) SupportsListenNotify() bool { return false }

// GetListener hands River the wake-ups.
func (d *Driver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return listener{wakes: d.wakes, schema: params.Schema}
}

type listener struct {
	wakes  <-chan *riverdriver.Notification
	schema string
}

func (listener) Close(context.Context) error            { return nil }
func (listener) Connect(context.Context) error          { return nil }
func (listener) Listen(context.Context, string) error   { return nil }
func (listener) Ping(context.Context) error             { return nil }
func (listener) Unlisten(context.Context, string) error { return nil }
func (listener) SetAfterConnectExec(string)             {}
func (l listener) Schema() string                       { return l.schema }

func (l listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case wake := <-l.wakes:
		return wake, nil
	}
}
