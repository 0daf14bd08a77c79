-- This shuts out release 0.1.0 from all text, since it would take a delta for a document. It finds
-- neither the table `texts` nor the function `text_at`, and so answers 503.

-- Restoring a backup of 0.1.0 over a later database leaves this behind.
DROP TABLE IF EXISTS stored_texts;
DROP FUNCTION text_at;

-- A text with a `base` is stored as a delta from the text with that hash. Following the bases gives its
-- *chain*, which ends in a whole text, and along which `generation` falls.
ALTER TABLE texts RENAME TO stored_texts;
ALTER INDEX texts_pkey RENAME TO stored_texts_pkey;
ALTER TABLE stored_texts
    ADD COLUMN base bytea,
    ADD COLUMN generation smallint NOT NULL DEFAULT 0,
    -- The length of the text, if `content` is a delta.
    ADD COLUMN length integer;

CREATE INDEX stored_texts_by_base ON stored_texts (base) WHERE base IS NOT NULL;

ALTER TABLE tenants
    -- Counts the statements that deleted texts. Chains that were read without the head's lock hold only
    -- while this is the same.
    ADD COLUMN text_deletions bigint NOT NULL DEFAULT 0,
    -- What its texts and its log take: 150 for each text beside its content, and 300 for each revision
    -- and each change.
    ADD COLUMN stored_bytes bigint NOT NULL DEFAULT 0;

UPDATE tenants SET stored_bytes =
    (SELECT coalesce(sum(octet_length(content) + 150), 0) FROM stored_texts WHERE tenant = name)
    + (SELECT coalesce(sum(changes + 1), 0) * 300 FROM revisions WHERE tenant = name);

-- What the texts that this part was the first to store add to `stored_bytes`, once it is released.
ALTER TABLE staged_texts ADD COLUMN stored_bytes bigint NOT NULL DEFAULT 0;

-- A new row names only the first bundles, and counts the rest. Release 0.1.0 would give those as all, so the
-- table is hidden from it too.
DROP TABLE IF EXISTS first_bundles;
ALTER TABLE bundle_lists RENAME TO first_bundles;
ALTER INDEX bundle_lists_pkey RENAME TO first_bundles_pkey;
ALTER TABLE first_bundles ADD COLUMN more integer NOT NULL DEFAULT 0;

-- Finds the moves in a document's history without reading all its other changes.
CREATE INDEX changes_by_move ON changes ((tenant || '/' || address), seq) WHERE origin IS NOT NULL;

CREATE OR REPLACE FUNCTION text_chain(of_tenant text, of_hash bytea)
RETURNS TABLE (hash bytea, base bytea, generation smallint, content bytea)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE chain AS (
        SELECT hash, base, generation, content FROM stored_texts WHERE tenant = of_tenant AND hash = of_hash
        UNION ALL
        SELECT earlier.* FROM chain, LATERAL (
            SELECT hash, base, generation, content FROM stored_texts
            WHERE tenant = of_tenant AND hash = chain.base AND generation < chain.generation LIMIT 1
        ) earlier
    )
    SELECT * FROM chain
$$;

-- The whole text that a chain starts with, and its deltas in order. These are PL/pgSQL so that a statement
-- which meets no delta pays nothing for them.
CREATE OR REPLACE FUNCTION chain_start(of_tenant text, of_hash bytea) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    whole bytea := (SELECT content FROM text_chain(of_tenant, of_hash) WHERE base IS NULL);
BEGIN
    IF whole IS NULL THEN
        RAISE 'a stored text has lost its base: run `verify`';
    END IF;
    RETURN whole;
END $$;

CREATE OR REPLACE FUNCTION chain_deltas(of_tenant text, of_hash bytea) RETURNS bytea[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT content FROM text_chain(of_tenant, of_hash) WHERE base IS NOT NULL ORDER BY generation);
END $$;

-- A text, as `content` and the `deltas` that are to be applied to that, if there are any.
CREATE OR REPLACE FUNCTION read_text(of_tenant text, of_hash bytea)
RETURNS TABLE (content bytea, deltas bytea[], length integer)
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN base IS NULL THEN content ELSE chain_start(of_tenant, hash) END,
           CASE WHEN base IS NOT NULL THEN chain_deltas(of_tenant, hash) END,
           coalesce(length, octet_length(content))
    FROM stored_texts WHERE tenant = of_tenant AND hash = of_hash LIMIT 1
$$;

-- A text as revision `at` may show it. There is no row if it was erased since.
CREATE OR REPLACE FUNCTION read_text_at(of_tenant text, of_hash bytea, at bigint)
RETURNS TABLE (content bytea, deltas bytea[], length integer)
LANGUAGE sql STABLE AS $$
    SELECT * FROM read_text(of_tenant, of_hash)
    WHERE coalesce((SELECT seq FROM erasures WHERE tenant = of_tenant AND hash = of_hash), 0) <= at
$$;
