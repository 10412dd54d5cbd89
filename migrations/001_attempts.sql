-- +goose Up
-- Nothing searches jobs by these, and each costs every attempt a write.
DROP INDEX IF EXISTS river_job_args_index, river_job_metadata_index, river_job_kind;
-- River's own index, less the running jobs: most are born so, and only its rescuer looks for them.
DROP INDEX river_job_prioritized_fetching_index;
CREATE INDEX river_job_prioritized_fetching_index ON river_job (state, queue, priority, scheduled_at, id) WHERE state <> 'running';

CREATE TABLE tenants (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    salt uuid NOT NULL DEFAULT gen_random_uuid() -- attempt ids derive from it
);

-- Apart from tenants, because each commit updates it.
CREATE TABLE feeds (
    tenant_id integer PRIMARY KEY REFERENCES tenants,
    seq       bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE EXCEPTION '% is append-only', TG_TABLE_NAME; END $$;

-- The busy tables have no foreign keys: each would lock its parent row on every write.
CREATE TABLE attempts (
    no                 bigint NOT NULL, -- a short, rising stand-in for id in other indexes
    amount_minor       bigint NOT NULL,
    refunded_minor     bigint NOT NULL,
    epoch              bigint NOT NULL,
    created_at         timestamptz NOT NULL,
    updated_at         timestamptz NOT NULL,
    deadline           timestamptz NOT NULL,
    not_before         timestamptz,
    resolved_at        timestamptz,
    first_send_at      timestamptz,
    lease_until        timestamptz,
    doubt_since        timestamptz,
    step_at            timestamptz,
    timer_at           timestamptz, -- the sweep ticks it then
    job_at             timestamptz, -- a River job has been outstanding since then
    erased_at          timestamptz,
    tenant_id          integer NOT NULL,
    turn               integer NOT NULL,
    version            integer NOT NULL,
    sends              integer NOT NULL,
    send_limit         integer NOT NULL,
    tries              integer NOT NULL,
    basis              integer NOT NULL,
    entries            integer NOT NULL,
    ambiguous          boolean NOT NULL,
    stopped            boolean NOT NULL,
    look_first         boolean NOT NULL,
    disputed           boolean NOT NULL,
    id                 text COLLATE "C" NOT NULL,
    reference_key      bytea NOT NULL, -- a hash, so it outlives retention
    provider           text COLLATE "C" NOT NULL,
    status             text COLLATE "C" NOT NULL,
    reason             text NOT NULL,
    kind               text NOT NULL,
    currency           text NOT NULL,
    step               text NOT NULL,
    job_queue          text COLLATE "C" NOT NULL,
    -- From here on, empty text means absent.
    provider_reference text COLLATE "C" NOT NULL,
    run_id             text COLLATE "C" NOT NULL,
    payment_id         text COLLATE "C" NOT NULL,
    resolved_by        text NOT NULL,
    provider_code      text NOT NULL,
    last_error         text NOT NULL,
    case_id            text NOT NULL,
    account            text NOT NULL,
    key                text NOT NULL,
    reference          text NOT NULL,
    description        text NOT NULL,
    trace              text NOT NULL,
    fingerprint        bytea NOT NULL,
    body               bytea,
    metadata           bytea,
    reversals          jsonb,
    cases              jsonb,
    PRIMARY KEY (tenant_id, id),
    CONSTRAINT attempts_money CHECK (amount_minor > 0 AND refunded_minor >= 0 AND (reversals IS NULL OR status = 'succeeded')),
    CONSTRAINT attempts_resolved CHECK ((status = 'succeeded' OR status = 'failed') = (resolved_at IS NOT NULL)),
    CONSTRAINT attempts_ambiguity_is_sticky CHECK (NOT (ambiguous AND reason IN ('rejected', 'not_executed', 'cancelled'))),
    CONSTRAINT attempts_next_step CHECK (resolved_at IS NOT NULL OR timer_at IS NOT NULL OR job_at IS NOT NULL OR case_id <> '')
) WITH (
    fillfactor = 90,
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000,
    autovacuum_analyze_scale_factor = 0.2, autovacuum_vacuum_cost_delay = 1
);
CREATE SEQUENCE attempt_numbers OWNED BY attempts.no;

-- The guard: of two requests that read the same attempts for an invoice, one takes the next turn.
CREATE UNIQUE INDEX attempts_turn ON attempts (tenant_id, reference_key, turn);
CREATE INDEX attempts_created ON attempts (tenant_id, created_at, no); -- also finds a run's, which share its created_at
CREATE INDEX attempts_unsettled ON attempts (tenant_id, status, created_at, no) WHERE status <> 'succeeded';
CREATE INDEX attempts_provider_reference ON attempts (tenant_id, provider_reference) WHERE provider_reference <> '';
CREATE INDEX attempts_reversed ON attempts (tenant_id, no) WHERE reversals IS NOT NULL;
CREATE INDEX attempts_timer ON attempts (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX attempts_job ON attempts (job_queue, job_at) WHERE job_at IS NOT NULL;

-- A row with a seq is also an event in its tenant's feed.
CREATE TABLE history (
    attempt_no bigint NOT NULL,
    at         timestamptz NOT NULL,
    seq        bigint,
    tenant_id  integer NOT NULL,
    n          integer NOT NULL,
    dns_us     integer,
    connect_us integer,
    tls_us     integer,
    total_us   integer,
    type       text NOT NULL,
    source     text NOT NULL,
    actor      text NOT NULL,
    status     text NOT NULL,
    reason     text NOT NULL,
    detail     text NOT NULL,
    event      text,
    attempt_id text COLLATE "C", -- on events
    provider   text COLLATE "C", -- on events, so that counting them need not read attempts
    seen       bytea,            -- on events: the attempt's changing fields, as JSON
    PRIMARY KEY (tenant_id, attempt_no, n)
);
CREATE UNIQUE INDEX history_feed ON history (tenant_id, seq) WHERE seq IS NOT NULL;
CREATE TRIGGER history_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON history
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE cases (
    tenant_id  integer NOT NULL,
    id         text COLLATE "C" NOT NULL,
    kind       text NOT NULL,
    attempt_id text COLLATE "C",
    provider   text NOT NULL,
    summary    text NOT NULL,
    opened_at  timestamptz NOT NULL,
    closed_at  timestamptz,
    closed_by  text,
    resolution text,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX cases_opened ON cases (tenant_id, opened_at, id);
CREATE INDEX cases_open ON cases (tenant_id, opened_at, id) WHERE closed_at IS NULL;
CREATE INDEX cases_recovery ON cases (tenant_id) WHERE kind = 'recovery' AND closed_at IS NULL;
CREATE INDEX cases_attempt ON cases (tenant_id, attempt_id);

-- Authentic evidence whose attempt we do not have, or not yet.
CREATE TABLE strays (
    tenant_id   integer NOT NULL,
    subject     text COLLATE "C" NOT NULL, -- an attempt id, else the provider's own id
    digest      bytea NOT NULL,
    provider    text COLLATE "C" NOT NULL,
    source      text NOT NULL,
    evidence    jsonb NOT NULL,
    received_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, subject, digest)
);
CREATE INDEX strays_received ON strays (received_at);

-- What all instances share about a provider account.
CREATE TABLE provider_states (
    tenant_id     integer NOT NULL REFERENCES tenants,
    provider      text NOT NULL,
    paused        boolean NOT NULL DEFAULT false,
    next_call_at  timestamptz NOT NULL DEFAULT 'epoch', -- the rate limit's next free turn
    blocked_until timestamptz NOT NULL DEFAULT 'epoch', -- after a 429
    PRIMARY KEY (tenant_id, provider)
) WITH (fillfactor = 20);

CREATE INDEX provider_states_paused ON provider_states (tenant_id) WHERE paused;

-- One event for one notification endpoint.
CREATE TABLE deliveries (
    tenant_id     integer NOT NULL,
    endpoint      text COLLATE "C" NOT NULL,
    seq           bigint NOT NULL,
    status        text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'delivered', 'exhausted')),
    tries         integer NOT NULL DEFAULT 0,
    created_at    timestamptz NOT NULL,
    queued_at     timestamptz NOT NULL, -- retries count from here; a redelivery resets it
    next_try_at   timestamptz NOT NULL,
    last_tried_at timestamptz,
    last_error    text NOT NULL DEFAULT '',
    PRIMARY KEY (tenant_id, seq, endpoint)
);
CREATE INDEX deliveries_due ON deliveries (tenant_id, endpoint, next_try_at, seq) WHERE status = 'pending';

-- One row for each life of the database. A restore or failover starts a new one.
CREATE TABLE epochs (
    epoch      bigint PRIMARY KEY, -- microseconds since 1970 at its start
    identity   text NOT NULL,
    lost_since timestamptz,        -- what happened after this may be forgotten; null in the first life
    alive_at   timestamptz NOT NULL,
    feed_heads jsonb NOT NULL      -- each tenant's last seq at its start
);
