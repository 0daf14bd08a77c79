-- Every table is keyed by tenant first, and no key crosses tenants. An address is `bundle/path`.
-- A writer locks the tenant's row before it changes anything that the log refers to.

-- The head of each tenant's log.
CREATE TABLE tenants (
    name      text COLLATE "C" PRIMARY KEY,
    seq       bigint NOT NULL DEFAULT 0,
    -- Random until the first commit, so that no two logs share a revision.
    revision  bytea NOT NULL,
    committed timestamptz NOT NULL DEFAULT 'epoch',
    -- The latest redaction. What a replica remembers of the past holds only while this is the same.
    redaction bytea,
    documents bigint NOT NULL DEFAULT 0,
    bytes     bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

CREATE TABLE tokens (
    -- Empty for an operator.
    tenant  text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    hash    bytea NOT NULL UNIQUE,
    scope   text NOT NULL CHECK (scope IN ('read', 'write', 'admin')),
    -- If not empty, the only bundles that it may write to.
    bundles text[] NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    expires timestamptz,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE revisions (
    tenant   text COLLATE "C" NOT NULL,
    seq      bigint NOT NULL,
    id       bytea NOT NULL,
    parent   bytea NOT NULL,
    created  timestamptz NOT NULL,
    author   text NOT NULL,
    message  text,
    -- `digest`, `snapshot` and `concepts` are what this version of the compiler made of the source.
    compiler integer NOT NULL,
    digest   bytea NOT NULL,
    snapshot bytea NOT NULL,
    concepts integer NOT NULL,
    changes  integer NOT NULL,
    PRIMARY KEY (tenant, seq)
);

-- The bundles from revision `seq` on. Only a commit that changes the list adds a row.
CREATE TABLE bundle_lists (
    tenant  text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    bundles text[] NOT NULL,
    PRIMARY KEY (tenant, seq)
);

-- What each revision did. A null hash means that the document did not exist.
CREATE TABLE changes (
    tenant  text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    address text COLLATE "C" NOT NULL,
    before  bytea,
    after   bytea,
    -- The address that the document was moved from, so that a redaction can follow it back.
    origin  text COLLATE "C",
    PRIMARY KEY (tenant, seq, address)
);

-- One document's history. As an expression, it cannot be taken for the primary key by a planner
-- that has no statistics yet, which would make reading one commit scan the whole tenant.
CREATE INDEX changes_by_document ON changes ((tenant || '/' || address), seq);

-- The head's documents.
CREATE TABLE documents (
    tenant  text COLLATE "C" NOT NULL,
    address text COLLATE "C" NOT NULL,
    hash    bytea NOT NULL,
    PRIMARY KEY (tenant, address)
) WITH (fillfactor = 90);

-- The hash that each path had when it was last imported.
CREATE TABLE imported (
    tenant  text COLLATE "C" NOT NULL,
    address text COLLATE "C" NOT NULL,
    hash    bytea NOT NULL,
    PRIMARY KEY (tenant, address)
);

-- Source, once per tenant and SHA-256. It is `bytea` because `text` cannot hold NUL.
CREATE TABLE texts (
    tenant  text COLLATE "C" NOT NULL,
    hash    bytea NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (tenant, hash)
) WITH (toast_tuple_target = 8160);

DO $$
BEGIN
    ALTER TABLE texts ALTER content SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    -- A server built without lz4 keeps its slower default.
END $$;

-- Texts that revision `seq` erased. They stay erased for all revisions before it, even if the same
-- bytes are written again.
CREATE TABLE erasures (
    tenant text COLLATE "C" NOT NULL,
    hash   bytea NOT NULL,
    seq    bigint NOT NULL,
    PRIMARY KEY (tenant, hash)
);

-- Texts that an import has stored but not yet committed, so that they can go if it never does.
CREATE TABLE staged_texts (
    tenant  text COLLATE "C" NOT NULL,
    import  bigint NOT NULL,
    part    integer NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    hashes  bytea[] NOT NULL,
    PRIMARY KEY (tenant, import, part)
);

-- The answers to writes that had an idempotency key.
CREATE TABLE replays (
    tenant      text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    request     bytea NOT NULL,
    created     timestamptz NOT NULL DEFAULT now(),
    answer      bytea NOT NULL,
    -- Apart from the answer because they quote documents: a redaction clears them.
    diagnostics bytea,
    PRIMARY KEY (tenant, key)
);

CREATE INDEX replays_by_age ON replays (created);

-- ANALYZE would keep samples of these columns, which a redaction could not reach.
ALTER TABLE texts ALTER content SET STATISTICS 0;
ALTER TABLE replays ALTER diagnostics SET STATISTICS 0;

-- The documents that differ between revisions `older` and `newer`. Reads of the past, diffs and
-- restores are all this one read of the log.
CREATE FUNCTION net_changes(of_tenant text, older bigint, newer bigint)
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
$$;

-- A text as revision `at` may show it: null if it was erased since.
CREATE FUNCTION text_at(of_tenant text, of_hash bytea, at bigint) RETURNS bytea
LANGUAGE sql STABLE STRICT AS $$
    SELECT content FROM texts
    WHERE tenant = of_tenant AND hash = of_hash
      AND NOT EXISTS (SELECT FROM erasures WHERE tenant = of_tenant AND hash = of_hash AND seq > at)
$$;
