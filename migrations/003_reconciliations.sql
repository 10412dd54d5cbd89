-- +goose Up
CREATE TABLE reconciliations (
    tenant_id   integer NOT NULL REFERENCES tenants,
    id          text COLLATE "C" NOT NULL, -- a hash of the provider, the bytes and the options
    no          bigint GENERATED ALWAYS AS IDENTITY, -- a short stand-in for id in findings
    provider    text NOT NULL,
    file_name   text NOT NULL,
    sha256      text NOT NULL,
    size_bytes  bigint NOT NULL,
    upload      uuid NOT NULL,
    uploaded_by text NOT NULL,
    options     jsonb NOT NULL,
    status      text NOT NULL CHECK (status IN ('running', 'done', 'failed')),
    error       text NOT NULL DEFAULT '',
    checkpoint  jsonb NOT NULL,             -- committed with the findings that it counts
    run         integer NOT NULL DEFAULT 0, -- rises with each lease, and so bars the previous holder
    stalls      integer NOT NULL DEFAULT 0, -- leases since the checkpoint last moved
    lease_until timestamptz NOT NULL DEFAULT 'epoch',
    job_at      timestamptz NOT NULL,       -- when a River job was last enqueued
    created_at  timestamptz NOT NULL,
    finished_at timestamptz,
    PRIMARY KEY (tenant_id, id)
) WITH (fillfactor = 50);
CREATE INDEX reconciliations_newest ON reconciliations (tenant_id, no);
CREATE INDEX reconciliations_running ON reconciliations (upload) WHERE status = 'running';

-- An uploaded file, kept only while it is being reconciled: reports hold personal data.
CREATE TABLE report_chunks (
    tenant_id integer NOT NULL,
    upload    uuid NOT NULL,
    n         integer NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT now(),
    data      bytea NOT NULL,
    PRIMARY KEY (tenant_id, upload, n)
);
ALTER TABLE report_chunks ALTER data SET STORAGE EXTERNAL; -- compressing would cost more than it saves

-- Empty text means absent.
CREATE TABLE report_findings (
    reconciliation_no bigint NOT NULL,
    amount_minor      bigint NOT NULL,
    our_amount_minor  bigint NOT NULL,
    at                timestamptz,
    tenant_id         integer NOT NULL,
    n                 integer NOT NULL,  -- the row in the file; a running number for ours-only findings
    class             smallint NOT NULL, -- the place in reconcile.Classes
    type              text NOT NULL,
    attempt_id        text NOT NULL,
    provider_reference text NOT NULL,
    currency          text NOT NULL,
    our_currency      text NOT NULL,
    our_status        text NOT NULL,
    detail            text NOT NULL,
    PRIMARY KEY (tenant_id, reconciliation_no, class, n)
);

-- One row for each attempt that a report has listed.
CREATE TABLE settlements (
    attempt_no bigint NOT NULL,
    fee_minor  bigint,        -- null until a report states it
    net_minor  bigint,        -- the change to the provider's balance: negative for a refund
    tenant_id  integer NOT NULL,
    currency   text NOT NULL, -- of fee and net; empty without them
    payout_id  text NOT NULL,
    PRIMARY KEY (tenant_id, attempt_no)
);
