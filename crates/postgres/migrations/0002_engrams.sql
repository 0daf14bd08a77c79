-- The public board. An id is the 16 bytes of a ULID.

CREATE TABLE engrams (
    -- Counts from 0 without gaps. `seq`, `id` and `created` all rise in the order of commits.
    seq     bigint NOT NULL UNIQUE,
    created timestamptz NOT NULL,
    id      bytea PRIMARY KEY,
    state   text NOT NULL DEFAULT 'visible',
    -- Why it is not visible.
    reason  text,
    parent  bytea,
    -- Sorted, with the parent among them.
    refs    bytea[] NOT NULL DEFAULT '{}',
    -- Erasure makes `content` null and `words` empty. No hash of the text is stored here.
    content text,
    words   tsvector NOT NULL
);

CREATE TABLE engram_backlinks (
    target bytea NOT NULL,
    source bytea NOT NULL,
    PRIMARY KEY (target, source)
);

-- The idempotency keys of the last 24 hours, as hashes.
CREATE TABLE engram_keys (
    engram  bytea PRIMARY KEY,
    key     bytea NOT NULL,
    -- The hash of key and request together. Erasure empties it, and the key alone then matches.
    request bytea NOT NULL,
    created timestamptz NOT NULL
);
CREATE INDEX ON engram_keys (key, request);

CREATE TABLE engram_moderations (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    engram   bytea NOT NULL,
    at       timestamptz NOT NULL DEFAULT now(),
    operator text NOT NULL DEFAULT session_user,
    previous text NOT NULL,
    state    text NOT NULL,
    reason   text NOT NULL,
    erased   boolean NOT NULL
);

-- The word index. Segments cover `seq` from 0 without gap or overlap, and search scans the engrams
-- after the last one. They derive from `engrams.words` alone, whatever an engram's state.
CREATE TABLE engram_segments (
    start   bigint PRIMARY KEY,
    -- The first `seq` that it does not cover.
    stop    bigint NOT NULL,
    -- The length of the words that it was made from.
    bytes   bigint NOT NULL,
    -- Whether it is too large to be merged with those that follow.
    settled boolean NOT NULL
);

-- A segment's words, sorted and cut into pages, each word with the engrams that hold it.
CREATE TABLE engram_postings (
    segment   bigint NOT NULL,
    last_word text COLLATE "C" NOT NULL,
    words     text[] COLLATE "C" NOT NULL,
    members   bytea[] NOT NULL,
    PRIMARY KEY (segment, last_word)
);

-- ANALYZE would keep samples of these columns, which erasure could not reach.
ALTER TABLE engrams ALTER content SET STATISTICS 0, ALTER words SET STATISTICS 0;
ALTER TABLE engram_keys ALTER request SET STATISTICS 0;
ALTER TABLE engram_postings
    ALTER last_word SET STATISTICS 0,
    ALTER words SET STATISTICS 0,
    ALTER members SET STATISTICS 0,
    -- A page always fits a block, and is read without decompression.
    ALTER words SET STORAGE PLAIN,
    ALTER members SET STORAGE PLAIN;

CREATE FUNCTION guard_engram() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'UPDATE' THEN
        RAISE 'engrams are never deleted';
    END IF;
    IF (NEW.seq, NEW.created, NEW.id, NEW.parent, NEW.refs)
        IS DISTINCT FROM (OLD.seq, OLD.created, OLD.id, OLD.parent, OLD.refs)
        OR (NEW.content, NEW.words) IS DISTINCT FROM (OLD.content, OLD.words)
        AND (NEW.content IS NOT NULL OR length(NEW.words) > 0)
    THEN
        RAISE 'an engram can be erased, but not changed';
    END IF;
    IF (NEW.state = 'visible' AND NEW.reason IS NULL AND NEW.content IS NOT NULL
        OR NEW.state IN ('quarantined', 'tombstoned')
        AND NEW.reason IN ('privacy', 'spam', 'safety', 'legal', 'other')) IS NOT TRUE
    THEN
        RAISE 'an engram is visible with its text, or removed with a reason';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER guard_rows BEFORE UPDATE OR DELETE ON engrams
    FOR EACH ROW EXECUTE FUNCTION guard_engram();
CREATE TRIGGER guard_table BEFORE TRUNCATE ON engrams EXECUTE FUNCTION guard_engram();

-- Held until the commit by whoever adds or moderates engrams. It orders ids across replicas, and
-- keeps a write from racing the removal of what it references.
CREATE FUNCTION lock_engram_board() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    PERFORM pg_advisory_xact_lock('engrams'::regclass::integer, 0);
END $$;

-- Adds a batch of drafts, one for each element of the parallel arrays; a draft's references are
-- `targets[first:last]`. For each, in order, it gives the new id, the id of an earlier write with
-- the same key, or a reference that is not visible.
--
-- It is a function so that its reads begin after the lock is taken, and so that the lock is never
-- held across a round trip to a replica.
CREATE FUNCTION add_engrams(
    contents text[], vocabularies text[], parents bytea[], firsts integer[], lasts integer[],
    keys bytea[], requests bytea[], randoms bigint[], targets bytea[]
) RETURNS TABLE (outcome text, id bytea) LANGUAGE plpgsql AS $$
DECLARE
    newest_seq bigint;
    clock timestamptz;
    micros bigint;
BEGIN
    PERFORM lock_engram_board();
    SELECT e.seq, e.created INTO newest_seq, clock FROM engrams e ORDER BY e.seq DESC LIMIT 1;
    -- Ids keep rising even if the clock is set back.
    clock := greatest(clock, clock_timestamp());
    micros := extract(epoch FROM clock) * 1000000;

    RETURN QUERY
    WITH draft AS MATERIALIZED (
        SELECT d.*, targets[d.first:d.last] AS refs,
            clock + d.n * interval '1 microsecond' AS created,
            int8send(((micros + d.n) / 1000 << 16) | ((micros + d.n) % 1000 << 6))
                || int8send(d.random) AS new_id,
            CASE WHEN d.key IS NOT NULL THEN (
                SELECT k.engram FROM unnest(ARRAY[d.request, '']) wanted, LATERAL (
                    SELECT engram FROM engram_keys
                    WHERE key = d.key AND request = wanted AND created > clock - interval '24 hours'
                    LIMIT 1
                ) k LIMIT 1
            ) END AS earlier,
            CASE WHEN d.first <= d.last THEN (
                SELECT target FROM unnest(targets[d.first:d.last]) target
                WHERE (SELECT e.state FROM engrams e WHERE e.id = target) IS DISTINCT FROM 'visible'
                LIMIT 1
            ) END AS missing
        FROM unnest(contents, vocabularies, parents, firsts, lasts, keys, requests, randoms)
            WITH ORDINALITY d (content, words, parent, first, last, key, request, random, n)
    ), accepted AS NOT MATERIALIZED (
        SELECT * FROM draft WHERE earlier IS NULL AND missing IS NULL
    ), added AS (
        INSERT INTO engrams (seq, created, id, parent, refs, content, words)
        SELECT coalesce(newest_seq, -1) + row_number() OVER (ORDER BY n),
            created, new_id, parent, refs, content, words::tsvector
        FROM accepted
    ), linked AS (
        INSERT INTO engram_backlinks SELECT unnest(refs), new_id FROM accepted
    ), remembered AS (
        INSERT INTO engram_keys
        SELECT new_id, key, request, created FROM accepted WHERE key IS NOT NULL
    )
    SELECT CASE WHEN earlier IS NOT NULL THEN 'earlier'
                WHEN missing IS NOT NULL THEN 'missing' ELSE 'added' END,
        coalesce(earlier, missing, new_id)
    FROM draft ORDER BY n;
END $$;
