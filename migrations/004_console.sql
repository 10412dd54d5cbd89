-- +goose Up
CREATE TABLE console_sessions (
    hash       bytea PRIMARY KEY, -- of the cookie
    token_id   text COLLATE "C" NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- The feed's events, counted by minute and by hour, so that charts need not read attempts.
CREATE TABLE outcome_totals (
    tenant_id integer NOT NULL,
    grain     interval NOT NULL,
    start     timestamptz NOT NULL,
    provider  text COLLATE "C" NOT NULL,
    succeeded bigint NOT NULL,
    failed    bigint NOT NULL,
    unknown   bigint NOT NULL,
    reversed  bigint NOT NULL,
    PRIMARY KEY (tenant_id, grain, start, provider)
) WITH (fillfactor = 70);

-- The last event that outcome_totals includes.
CREATE TABLE outcome_cursors (
    tenant_id integer PRIMARY KEY,
    seq       bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);
