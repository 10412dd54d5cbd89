-- +goose Up
-- Retention walks attempts_created, so it needs no index of its own on attempts.
CREATE TABLE retention_cursors (
    tenant_id  integer PRIMARY KEY,
    scanned_to timestamptz NOT NULL DEFAULT 'epoch' -- each attempt created before is erased or deferred
) WITH (fillfactor = 20);

-- Attempts that the walk has passed and could not erase yet.
CREATE TABLE retention_deferrals (
    tenant_id integer NOT NULL,
    id        text COLLATE "C" NOT NULL,
    since     timestamptz NOT NULL, -- it is tried again one retention period after this
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX retention_deferrals_since ON retention_deferrals (tenant_id, since);
