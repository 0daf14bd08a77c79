-- Passages' vectors, and the work of making them. All of it can be made again from the documents.
-- Release 0.1.0 does not know these tables. The previous migration shut out its redactions, prunes and
-- deletions, which would leave vectors behind.
--
-- A document's vectors are those of its current text, unless it is in the queue or has changed since
-- its cursor. A statement that locks both a cursor and the queue locks the cursor first.

-- Restoring a backup of 0.1.0 over a later database leaves these behind.
DROP TABLE IF EXISTS embedding_models, embedding_cursors, embedding_queue, passage_vectors;

-- The models that embed replicas run. The rows of one that has long been unused are deleted.
CREATE TABLE embedding_models (
    id        bigint PRIMARY KEY,
    name      text NOT NULL,
    last_used timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE embedding_cursors (
    tenant text COLLATE "C" NOT NULL,
    model  bigint NOT NULL,
    -- The changes up to this revision have been queued. It is null until all documents have been.
    seq    bigint,
    -- That of the vectors stored last. Serials commit in order, since each locks this row.
    serial bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, model)
) WITH (fillfactor = 50);

-- The documents whose vectors may be missing or out of date.
CREATE TABLE embedding_queue (
    tenant       text COLLATE "C" NOT NULL,
    model        bigint NOT NULL,
    address      text COLLATE "C" NOT NULL,
    -- The revision that changed it last.
    seq          bigint NOT NULL,
    -- Bulk work, such as an import, gives way to edits.
    is_bulk      boolean NOT NULL,
    -- A removal comes after the rest of its revision, so that a moved document's vectors are reused.
    is_removal   boolean NOT NULL,
    -- Only the worker that drew this number may store the document's vectors.
    lease        bigint,
    leased_until timestamptz NOT NULL DEFAULT 'epoch',
    PRIMARY KEY (tenant, model, address)
);

CREATE TABLE passage_vectors (
    tenant  text COLLATE "C" NOT NULL,
    model   bigint NOT NULL,
    address text COLLATE "C" NOT NULL,
    -- A hash of the model, the tenant and the passage's text.
    key     bytea NOT NULL,
    serial  bigint NOT NULL,
    -- One signed byte for each dimension.
    vector  bytea NOT NULL,
    PRIMARY KEY (key, address)
) WITH (toast_tuple_target = 8160);

-- ANALYZE would keep samples of these columns, which a redaction could not reach.
ALTER TABLE passage_vectors ALTER key SET STATISTICS 0, ALTER vector SET STATISTICS 0;

-- Two indexes are on these expressions, so that a planner without statistics cannot take one index
-- of a table for another.
CREATE OR REPLACE FUNCTION embedding_lane(model bigint, is_bulk boolean, tenant text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT model::text || '/' || is_bulk::text || '/' || tenant $$;

CREATE OR REPLACE FUNCTION embedded_document(model bigint, tenant text, address text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT model::text || '/' || tenant || '/' || address $$;

CREATE INDEX embedding_queue_in_order
    ON embedding_queue (embedding_lane(model, is_bulk, tenant), seq DESC, is_removal);
CREATE INDEX passage_vectors_by_document ON passage_vectors (embedded_document(model, tenant, address));
CREATE INDEX passage_vectors_by_serial ON passage_vectors (tenant, model, serial);
