package doctor

import (
	"context"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"payonce/migrations"
)

const (
	// maxSkew is well inside the five minutes that webhook signatures allow.
	maxSkew = 5 * time.Second
	// maxSilence is several heartbeats.
	maxSilence = 30 * time.Second
)

// durability lists the settings that must not be off, and what it would cost.
var durability = []struct {
	name, harm string
	fatal      bool
}{
	{"fsync", "a power cut can lose accepted payments and recorded sends", true},
	{"full_page_writes", "a power cut can corrupt the data, unless the storage never tears a page", false},
	{"synchronous_commit", "payonce turns it on for attempts, but a crash can lose other recent writes, such as a token's revocation", false},
	{"autovacuum", "the queue's tables will swell and slow every payment", true},
}

func (r *Report) checkServer(ctx context.Context, pool *pgxpool.Pool, pooled bool) error {
	var settings map[string]string
	var standby bool
	var replicas, connections int
	var now time.Time
	asked := time.Now()
	err := pool.QueryRow(ctx, `SELECT (SELECT jsonb_object_agg(name, setting) FROM pg_settings), pg_is_in_recovery(),
		(SELECT count(*) FROM pg_stat_replication), current_setting('max_connections')::int, clock_timestamp()`).
		Scan(&settings, &standby, &replicas, &connections, &now)
	if err != nil {
		return err
	}
	skew := max(asked.Sub(now), time.Until(now))

	r.ok("PostgreSQL %s answers", settings["server_version"])
	if standby {
		r.fail("it is a read-only standby")
	}
	if encoding := settings["server_encoding"]; encoding != "UTF8" {
		r.warn("its encoding is %s, not UTF8, so some references may not be storable", encoding)
	}
	for _, s := range durability {
		switch {
		case settings[s.name] != "off":
			r.ok("%s is %s", s.name, settings[s.name])
		case s.fatal:
			r.fail("%s is off: %s", s.name, s.harm)
		default:
			r.warn("%s is off: %s", s.name, s.harm)
		}
	}
	switch {
	case settings["synchronous_standby_names"] != "" && settings["synchronous_commit"] != "local":
		r.ok("commits wait for a standby")
	case replicas > 0:
		r.warn("replication is asynchronous, so a failover can lose commits")
	case settings["archive_mode"] == "off":
		r.warn("PostgreSQL shows no standby and no WAL archive, so a restore would lose all since the last backup")
	}
	// The write path has a connection of its own beside the pool.
	if each := int(pool.Config().MaxConns) + 1; pooled {
		r.ok("a pooler is in front; an instance opens up to %d connections to it", each)
	} else if connections < each {
		r.fail("max_connections is %d, and one instance may open %d", connections, each)
	} else {
		r.ok("max_connections is %d, and each instance may open %d", connections, each)
	}
	if skew > maxSkew {
		r.warn("its clock and this machine's differ by %s", skew.Round(time.Second))
	}
	return nil
}

// checkSchema reports whether this binary can read the tables.
func (r *Report) checkSchema(ctx context.Context, pool *pgxpool.Pool) (current bool, err error) {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return false, err
	}
	known, err := goose.NumericComponent(files[len(files)-1])
	if err != nil {
		return false, err
	}
	var migrated bool
	var version int64
	if err = pool.QueryRow(ctx, `SELECT to_regclass('schema_versions') IS NOT NULL`).Scan(&migrated); err == nil && migrated {
		err = pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM schema_versions`).Scan(&version)
	}
	switch {
	case err != nil:
		return false, err
	case version > known:
		r.fail("the schema is at version %d and this binary knows %d; run a later payonce", version, known)
		return false, nil
	case version < known:
		r.warn("the schema is at version %d of %d; payonce migrate or serve will update it", version, known)
		return false, nil
	}
	r.ok("the schema is at version %d", version)

	var silent, recovering bool
	err = pool.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM epochs WHERE alive_at > now() - $1::interval),
		EXISTS (SELECT FROM cases WHERE kind = 'recovery' AND closed_at IS NULL)`, maxSilence).Scan(&silent, &recovering)
	if silent {
		r.warn("no worker has run in the last %s, so nothing is being sent", maxSilence)
	}
	if recovering {
		r.warn("a recovery case is open, so each new attempt counts as already sent")
	}
	return true, err
}
