-- Release 0.1.0 reads beside this. An earlier migration shut out its writes, which would not set stamps.

-- The time and author of the revision that last changed each document. They are kept here too, so that
-- they outlast a prune. They are null if that revision was pruned before this migration.
ALTER TABLE documents ADD COLUMN updated timestamptz, ADD COLUMN author text;

-- The stamp that a document had at revision `at`. There is no row if the change was pruned. A redaction
-- is logged as a change that leaves the hash as it is, and does not count.
CREATE OR REPLACE FUNCTION stamp_at(of_tenant text, of_address text, at bigint)
RETURNS TABLE (updated timestamptz, author text)
LANGUAGE sql STABLE AS $$
    SELECT created, author FROM revisions WHERE tenant = of_tenant AND seq = (
        SELECT seq FROM changes
        WHERE tenant || '/' || address = (of_tenant || '/' || of_address) COLLATE "C" AND seq <= at
          AND before IS DISTINCT FROM after
        ORDER BY seq DESC LIMIT 1
    )
$$;

UPDATE documents SET (updated, author) = (SELECT * FROM stamp_at(tenant, address, 1::bigint << 62));

-- Finds a revision by the start of its id. As an expression without the tenant, it is small, and no
-- planner takes it for the primary key.
CREATE INDEX revisions_by_prefix ON revisions (substring(id FOR 4));
