package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/attempt"
)

// identitySQL changes when the data moves to another cluster, timeline, database or table.
const identitySQL = `concat_ws('/', (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
	(SELECT oid FROM pg_database WHERE datname = current_database()), to_regclass('attempts')::oid)`

var errRestored = errors.New("the database's identity has changed")

// header is what every transaction reads first.
type header struct {
	life       attempt.Life
	recovering []int32
	paused     []string
}

func (h *header) isPaused(tenantID int32, provider string) bool {
	return len(h.paused) > 0 && slices.Contains(h.paused, strconv.Itoa(int(tenantID))+"/"+provider)
}

const headerSQL = `SELECT clock_timestamp(), epoch, lost_since, identity = ` + identitySQL + `,
		array(SELECT tenant_id FROM cases WHERE kind = 'recovery' AND closed_at IS NULL),
		array(SELECT tenant_id || '/' || provider FROM provider_states WHERE paused)
	FROM (SELECT * FROM epochs ORDER BY epoch DESC LIMIT 1) latest`

// queueHeader checks the identity in every transaction, because a failover does not restart us.
func (tx *Tx) queueHeader() {
	tx.unsent.Queue(headerSQL).QueryRow(func(row pgx.Row) error {
		h, same := &tx.header, false
		err := row.Scan((*nullTime)(&tx.Now), &h.life.Epoch, (*nullTime)(&h.life.LostSince), &same, &h.recovering, &h.paused)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && !same {
			return errRestored
		}
		return err
	})
}

func (s *Store) checkIdentity(ctx context.Context) error {
	restored, err := beginLife(ctx, s.Pool, false)
	if restored {
		s.log.WarnContext(ctx, "the database was restored or failed over: open attempts count as sent, and a recovery case is open")
	}
	return err
}

// Recover declares that the database may have forgotten commits, as after a restore that kept its identity.
func Recover(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := beginLife(ctx, pool, true)
	return err
}

// beginLifeSQL carries over the start of the doubt while an earlier recovery is still open.
const beginLifeSQL = `
WITH latest AS (SELECT * FROM epochs ORDER BY epoch DESC LIMIT 1),
begun AS (
	INSERT INTO epochs (epoch, identity, lost_since, alive_at, feed_heads)
	SELECT greatest((extract(epoch FROM clock_timestamp()) * 1e6)::int8, (SELECT epoch + 1 FROM latest)), ` + identitySQL + `,
		(SELECT CASE WHEN EXISTS (SELECT FROM cases WHERE kind = 'recovery' AND closed_at IS NULL)
			THEN lost_since ELSE alive_at END FROM latest),
		now(), (SELECT coalesce(jsonb_object_agg(tenant_id, seq), '{}') FROM feeds)
	WHERE $1 OR NOT EXISTS (SELECT FROM latest WHERE identity = ` + identitySQL + `)
	RETURNING epoch, lost_since),
opened AS (
	INSERT INTO cases (tenant_id, id, kind, provider, summary, opened_at)
	SELECT t.id, 'case_' || md5(t.salt || '/' || epoch), 'recovery', '',
		'The database was restored, and may have forgotten what happened after ' ||
		to_char(lost_since AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') || ' UTC. Until this case is dismissed, each new ' ||
		'attempt counts as already sent and is looked up first. Have clients repeat their requests since then, under the same keys.', now()
	FROM begun, tenants t WHERE lost_since IS NOT NULL)
SELECT EXISTS (SELECT FROM begun WHERE lost_since IS NOT NULL)`

// beginLife starts a new epoch if told to or if the identity has changed. Each open
// attempt learns of it the next time it is touched, which is before any send.
func beginLife(ctx context.Context, pool *pgxpool.Pool, force bool) (restored bool, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtext('payonce epochs'))`)
	batch.Queue(beginLifeSQL, force).QueryRow(func(row pgx.Row) error { return row.Scan(&restored) })
	if err := pool.SendBatch(ctx, batch).Close(); err != nil {
		return false, fmt.Errorf("check the database's identity: %w", err)
	}
	return restored, nil
}

// Heartbeat notes that nothing before now is missing, which bounds the doubt after a restore.
func (s *Store) Heartbeat(ctx context.Context) error {
	tag, err := s.Pool.Exec(ctx, `UPDATE epochs SET alive_at = now()
		WHERE epoch = (SELECT max(epoch) FROM epochs) AND identity = `+identitySQL)
	if err != nil || tag.RowsAffected() > 0 {
		return err
	}
	return s.checkIdentity(ctx)
}
