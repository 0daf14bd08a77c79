-- This shuts out the writes of release 0.1.0, which would miss the keys and bases that are stored
-- from here on. It does not find the two renamed tables, and so answers 503. Its reads go on.

-- Restoring a backup of 0.1.0 over a later database leaves these behind.
DROP TABLE IF EXISTS import_bases, idempotency_keys;

-- Tells a tenant from an earlier one of the same name.
ALTER TABLE tenants ADD COLUMN incarnation bigint NOT NULL DEFAULT (random() * 9e18)::bigint;

-- The hash that each path had when it was last imported from one source, such as one copy of a folder.
-- It is null once that source has removed the file.
ALTER TABLE imported RENAME TO import_bases;
ALTER TABLE import_bases
    ADD COLUMN source text COLLATE "C" NOT NULL DEFAULT 'default',
    ALTER hash DROP NOT NULL,
    DROP CONSTRAINT imported_pkey,
    ADD PRIMARY KEY (tenant, source, address);

-- A key belongs to the token with this hash. It is empty in the rows of 0.1.0.
ALTER TABLE replays RENAME TO idempotency_keys;
ALTER INDEX replays_by_age RENAME TO idempotency_keys_by_age;
ALTER TABLE idempotency_keys
    ADD COLUMN token bytea NOT NULL DEFAULT '',
    DROP CONSTRAINT replays_pkey,
    ADD PRIMARY KEY (tenant, key, token);

-- The hashes of revoked tokens, so that importing a file of tokens again does not bring them back.
CREATE TABLE IF NOT EXISTS revoked_tokens (hash bytea PRIMARY KEY);

-- The documents that read differently at revisions `older` and `newer`. One with the same hash at
-- both is among them if that text was erased in between, since it stays erased for `older`.
CREATE OR REPLACE FUNCTION net_changes(of_tenant text, older bigint, newer bigint)
RETURNS TABLE (address text, before bytea, after bytea)
LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT address,
               (array_agg(before ORDER BY seq))[1] AS before,
               (array_agg(after ORDER BY seq DESC))[1] AS after
        FROM changes
        WHERE tenant = of_tenant AND seq > older AND seq <= newer
        GROUP BY address
    ) net
    WHERE before IS DISTINCT FROM after
       OR (SELECT seq FROM erasures WHERE tenant = of_tenant AND hash = net.before) > older
$$;
