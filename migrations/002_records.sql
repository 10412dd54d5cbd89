-- +goose Up
CREATE TABLE tokens (
    id         text COLLATE "C" PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    tenant_id  integer NOT NULL REFERENCES tenants,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('client', 'operator', 'viewer')),
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- Only resolved attempts, so that a payment writes to it once and not at each step.
CREATE INDEX attempts_provider ON attempts (tenant_id, provider, created_at, no) WHERE resolved_at IS NOT NULL;

CREATE TABLE runs (
    tenant_id   integer NOT NULL,
    id          text COLLATE "C" NOT NULL,
    key         text NOT NULL,
    fingerprint bytea NOT NULL,
    created_at  timestamptz NOT NULL,
    created_by  text NOT NULL,
    items       integer NOT NULL,
    refused     integer NOT NULL DEFAULT 0,
    earlier     text[] COLLATE "C", -- attempts among its items that another request created
    results     bytea,              -- JSON
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX runs_created ON runs (tenant_id, created_at, id);

CREATE TABLE proposals (
    tenant_id       integer NOT NULL,
    id              text COLLATE "C" NOT NULL,
    case_id         text COLLATE "C" NOT NULL,
    action          text NOT NULL,
    reason          text NOT NULL CHECK (reason <> ''),
    basis           integer NOT NULL, -- the attempt's, as the proposer saw it
    proposed_by     text NOT NULL,
    proposed_at     timestamptz NOT NULL,
    status          text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'approved', 'rejected', 'superseded')),
    decided_by      text NOT NULL DEFAULT '',
    decided_at      timestamptz,
    decision_reason text NOT NULL DEFAULT '',
    PRIMARY KEY (tenant_id, id),
    CONSTRAINT proposals_four_eyes CHECK (status <> 'approved' OR decided_by NOT IN ('', proposed_by))
);
CREATE INDEX proposals_case ON proposals (tenant_id, case_id, proposed_at);
CREATE UNIQUE INDEX proposals_open ON proposals (tenant_id, case_id) WHERE status = 'open';

CREATE TABLE audit (
    no        bigint GENERATED ALWAYS AS IDENTITY,
    at        timestamptz NOT NULL DEFAULT now(),
    tenant_id integer NOT NULL,
    actor     text NOT NULL,
    action    text NOT NULL,
    subject   text COLLATE "C" NOT NULL,
    detail    text NOT NULL,
    PRIMARY KEY (tenant_id, no)
);
CREATE INDEX audit_subject ON audit (tenant_id, subject, no);
CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE INDEX deliveries_exhausted ON deliveries (tenant_id, seq, endpoint) WHERE status = 'exhausted';
-- It is a queue, so its index of due rows needs cleaning however large the table is.
ALTER TABLE deliveries SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000);

-- A notification endpoint has a row here while it is failing.
CREATE TABLE endpoint_states (
    tenant_id     integer NOT NULL,
    endpoint      text COLLATE "C" NOT NULL,
    failures      integer NOT NULL,     -- sets the wait between probes
    failing_since timestamptz NOT NULL,
    retry_at      timestamptz NOT NULL, -- no instance calls it before then
    last_error    text NOT NULL,
    PRIMARY KEY (tenant_id, endpoint)
);
