SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.add_engrams(contents text[], vocabularies text[], parents bytea[], firsts integer[], lasts integer[], keys bytea[], requests bytea[], randoms bigint[], targets bytea[]) RETURNS TABLE(outcome text, id bytea)
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.guard_engram() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.lock_engram_board() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    PERFORM pg_advisory_xact_lock('engrams'::regclass::integer, 0);
END $$;
CREATE FUNCTION public.net_changes(of_tenant text, older bigint, newer bigint) RETURNS TABLE(address text, before bytea, after bytea)
    LANGUAGE sql STABLE
    AS $$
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
CREATE FUNCTION public.text_at(of_tenant text, of_hash bytea, at bigint) RETURNS bytea
    LANGUAGE sql STABLE STRICT
    AS $$
    SELECT content FROM texts
    WHERE tenant = of_tenant AND hash = of_hash
      AND NOT EXISTS (SELECT FROM erasures WHERE tenant = of_tenant AND hash = of_hash AND seq > at)
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.bundle_lists (
    tenant text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    bundles text[] NOT NULL
);
CREATE TABLE public.changes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    before bytea,
    after bytea,
    origin text COLLATE pg_catalog."C"
);
CREATE TABLE public.documents (
    tenant text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.engram_backlinks (
    target bytea NOT NULL,
    source bytea NOT NULL
);
CREATE TABLE public.engram_keys (
    engram bytea NOT NULL,
    key bytea NOT NULL,
    request bytea NOT NULL,
    created timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.engram_keys ALTER COLUMN request SET STATISTICS 0;
CREATE TABLE public.engram_moderations (
    id bigint NOT NULL,
    engram bytea NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    operator text DEFAULT SESSION_USER NOT NULL,
    previous text NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    erased boolean NOT NULL
);
ALTER TABLE public.engram_moderations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.engram_moderations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.engram_postings (
    segment bigint NOT NULL,
    last_word text NOT NULL COLLATE pg_catalog."C",
    words text[] NOT NULL COLLATE pg_catalog."C",
    members bytea[] NOT NULL
);
ALTER TABLE ONLY public.engram_postings ALTER COLUMN last_word SET STATISTICS 0;
ALTER TABLE ONLY public.engram_postings ALTER COLUMN words SET STATISTICS 0;
ALTER TABLE ONLY public.engram_postings ALTER COLUMN words SET STORAGE PLAIN;
ALTER TABLE ONLY public.engram_postings ALTER COLUMN members SET STATISTICS 0;
ALTER TABLE ONLY public.engram_postings ALTER COLUMN members SET STORAGE PLAIN;
CREATE TABLE public.engram_segments (
    start bigint NOT NULL,
    stop bigint NOT NULL,
    bytes bigint NOT NULL,
    settled boolean NOT NULL
);
CREATE TABLE public.engrams (
    seq bigint NOT NULL,
    created timestamp with time zone NOT NULL,
    id bytea NOT NULL,
    state text DEFAULT 'visible'::text NOT NULL,
    reason text,
    parent bytea,
    refs bytea[] DEFAULT '{}'::bytea[] NOT NULL,
    content text,
    words tsvector NOT NULL
);
ALTER TABLE ONLY public.engrams ALTER COLUMN content SET STATISTICS 0;
ALTER TABLE ONLY public.engrams ALTER COLUMN words SET STATISTICS 0;
CREATE TABLE public.erasures (
    tenant text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    seq bigint NOT NULL
);
CREATE TABLE public.imported (
    tenant text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL
);
CREATE TABLE public.replays (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    request bytea NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    answer bytea NOT NULL,
    diagnostics bytea
);
ALTER TABLE ONLY public.replays ALTER COLUMN diagnostics SET STATISTICS 0;
CREATE TABLE public.revisions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    id bytea NOT NULL,
    parent bytea NOT NULL,
    created timestamp with time zone NOT NULL,
    author text NOT NULL,
    message text,
    compiler integer NOT NULL,
    digest bytea NOT NULL,
    snapshot bytea NOT NULL,
    concepts integer NOT NULL,
    changes integer NOT NULL
);
CREATE TABLE public.staged_texts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    import bigint NOT NULL,
    part integer NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    hashes bytea[] NOT NULL
);
CREATE TABLE public.tenants (
    name text NOT NULL COLLATE pg_catalog."C",
    seq bigint DEFAULT 0 NOT NULL,
    revision bytea NOT NULL,
    committed timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    redaction bytea,
    documents bigint DEFAULT 0 NOT NULL,
    bytes bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.texts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    content bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY public.texts ALTER COLUMN content SET STATISTICS 0;
ALTER TABLE ONLY public.texts ALTER COLUMN content SET COMPRESSION lz4;
CREATE TABLE public.tokens (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    scope text NOT NULL,
    bundles text[] NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    expires timestamp with time zone,
    CONSTRAINT tokens_scope_check CHECK ((scope = ANY (ARRAY['read'::text, 'write'::text, 'admin'::text])))
);
INSERT INTO public._sqlx_migrations VALUES (1, 'knowledge', '2027-01-02 13:08:54.320453+00', true, '\xf2eb6b8470aef2e1e963eb92d7582fc0b688ddeaa9e0210f0e831952cb6c821d04588f091002e0cf6cba41d93c13606a', 110415632);
INSERT INTO public._sqlx_migrations VALUES (2, 'engrams', '2027-01-02 13:08:54.432378+00', true, '\x53ec0f245bb0fbcd49b57b9bbd779c9f42570c7eef463c5a1d3d37af871c7a291306db7d437a7837dfd648ebdf2563a8', 50473355);
INSERT INTO public.bundle_lists VALUES ('pottery', 1, '{studio}');
INSERT INTO public.bundle_lists VALUES ('pottery', 2, '{notes,studio}');
INSERT INTO public.changes VALUES ('pottery', 1, 'studio/Café.md', NULL, '\xc9254e64953cb59acf11be9028c99c128ef4d82421824127ce728404449424bc', NULL);
INSERT INTO public.changes VALUES ('pottery', 1, 'studio/glazes/tenmoku.md', NULL, '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5', NULL);
INSERT INTO public.changes VALUES ('pottery', 1, 'studio/index.md', NULL, '\x80ee17306c5926a5a98e78955ecb16ee277f62da669edc638506088c9b519979', NULL);
INSERT INTO public.changes VALUES ('pottery', 1, 'studio/kiln.md', NULL, '\x9b80bcf89856b2f6c5f28220bd8e2e62e6f06e0801c399a7403ff322fdac72bd', NULL);
INSERT INTO public.changes VALUES ('pottery', 1, 'studio/log.md', NULL, '\x0804252b2e67e6a99368908383baf1049c6e46ad48e8190b283afec3ce4d557b', NULL);
INSERT INTO public.changes VALUES ('pottery', 2, 'notes/keys.md', NULL, '\xea54c0c192d04b59a2c69592535bdb46d0d782c286b70e2f0d7f1da547987287', NULL);
INSERT INTO public.changes VALUES ('pottery', 3, 'notes/keys.md', '\xea54c0c192d04b59a2c69592535bdb46d0d782c286b70e2f0d7f1da547987287', '\x0a51937369db9d9d45b26f1b940f0c2c83e536710a78cd5622c3450fe9d1077f', NULL);
INSERT INTO public.changes VALUES ('pottery', 4, 'studio/kiln.md', '\x9b80bcf89856b2f6c5f28220bd8e2e62e6f06e0801c399a7403ff322fdac72bd', '\xae09e1ff1ebdef1838a0f840abcd5ca1a1e5a03cb711b862a157eb6ff64b1fe0', NULL);
INSERT INTO public.changes VALUES ('pottery', 5, 'studio/glazes/temmoku.md', NULL, '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5', 'studio/glazes/tenmoku.md');
INSERT INTO public.changes VALUES ('pottery', 5, 'studio/glazes/tenmoku.md', '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5', NULL, NULL);
INSERT INTO public.changes VALUES ('pottery', 5, 'studio/kiln.md', '\xae09e1ff1ebdef1838a0f840abcd5ca1a1e5a03cb711b862a157eb6ff64b1fe0', '\xd058fcd0049f0797f661d0c23e8d76f8a99892f905120c787ed2cc2409ee8e31', NULL);
INSERT INTO public.changes VALUES ('pottery', 6, 'notes/keys.md', '\x0a51937369db9d9d45b26f1b940f0c2c83e536710a78cd5622c3450fe9d1077f', '\x0a51937369db9d9d45b26f1b940f0c2c83e536710a78cd5622c3450fe9d1077f', NULL);
INSERT INTO public.changes VALUES ('pottery', 7, 'notes/scrap.md', NULL, '\x5fbffb5467767274d0bfd99ef99c0418d48936c76d02d75a6ce013aa379dccd1', NULL);
INSERT INTO public.changes VALUES ('pottery', 8, 'notes/scrap.md', '\x5fbffb5467767274d0bfd99ef99c0418d48936c76d02d75a6ce013aa379dccd1', NULL, NULL);
INSERT INTO public.changes VALUES ('pottery', 9, 'notes/scrap.md', NULL, '\x5fbffb5467767274d0bfd99ef99c0418d48936c76d02d75a6ce013aa379dccd1', NULL);
INSERT INTO public.changes VALUES ('pottery', 10, 'studio/log.md', '\x0804252b2e67e6a99368908383baf1049c6e46ad48e8190b283afec3ce4d557b', '\xfc09cf6f05bd00e1c763ce22ef07fa3637d92ec875a63b60498aa4841ad366c4', NULL);
INSERT INTO public.documents VALUES ('pottery', 'studio/Café.md', '\xc9254e64953cb59acf11be9028c99c128ef4d82421824127ce728404449424bc');
INSERT INTO public.documents VALUES ('pottery', 'studio/index.md', '\x80ee17306c5926a5a98e78955ecb16ee277f62da669edc638506088c9b519979');
INSERT INTO public.documents VALUES ('pottery', 'studio/glazes/temmoku.md', '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5');
INSERT INTO public.documents VALUES ('pottery', 'studio/kiln.md', '\xd058fcd0049f0797f661d0c23e8d76f8a99892f905120c787ed2cc2409ee8e31');
INSERT INTO public.documents VALUES ('pottery', 'notes/keys.md', '\x0a51937369db9d9d45b26f1b940f0c2c83e536710a78cd5622c3450fe9d1077f');
INSERT INTO public.documents VALUES ('pottery', 'notes/scrap.md', '\x5fbffb5467767274d0bfd99ef99c0418d48936c76d02d75a6ce013aa379dccd1');
INSERT INTO public.documents VALUES ('pottery', 'studio/log.md', '\xfc09cf6f05bd00e1c763ce22ef07fa3637d92ec875a63b60498aa4841ad366c4');
INSERT INTO public.engram_backlinks VALUES ('\x01a2d684793e4700c1ad0b32f5574318', '\x01a2d684795d2100e399711c06a0a25d');
INSERT INTO public.engram_keys VALUES ('\x01a2d684793e4700c1ad0b32f5574318', '\x129817b3e699433b683170ac49830187ee2c798c34aae7da40c4f8845aa3ccd7', '\x32a7b9608cc41343253f9b5e08ec0763971b79207e71fb3ac4e59ffe5797035b', '2027-01-02 13:08:55.742284+00');
INSERT INTO public.engram_keys VALUES ('\x01a2d684795d2100e399711c06a0a25d', '\xb55fd8675b82a41e7a1343b3116f459dcd854a8a1b3f3f65db4739b89eba5ca3', '\x4c4957c5ad33fc5834b0ce7e73e357b0683869c4e870a9f1991965db75fc4ab5', '2027-01-02 13:08:55.773132+00');
INSERT INTO public.engram_keys VALUES ('\x01a2d68479758d40c64b28f1f39e2ebb', '\xed2dd116232135a0d4d0748d273d171b8dbfd8f66a743fe209a5ba3b513b9fb7', '\x', '2027-01-02 13:08:55.797565+00');
INSERT INTO public.engram_moderations OVERRIDING SYSTEM VALUE VALUES (1, '\x01a2d68479758d40c64b28f1f39e2ebb', '2027-01-02 13:08:55.831009+00', 'commonplace', 'visible', 'tombstoned', 'spam', true);
INSERT INTO public.engrams VALUES (0, '2027-01-02 13:08:55.742284+00', '\x01a2d684793e4700c1ad0b32f5574318', 'visible', NULL, NULL, '{}', 'Bisque slowly, other agents.', '''agents'' ''bisque'' ''other'' ''slowly''');
INSERT INTO public.engrams VALUES (1, '2027-01-02 13:08:55.773132+00', '\x01a2d684795d2100e399711c06a0a25d', 'visible', NULL, '\x01a2d684793e4700c1ad0b32f5574318', '{"\\x01a2d684793e4700c1ad0b32f5574318"}', 'And glaze thinly.', '''and'' ''glaze'' ''thinly''');
INSERT INTO public.engrams VALUES (2, '2027-01-02 13:08:55.797565+00', '\x01a2d68479758d40c64b28f1f39e2ebb', 'tombstoned', 'spam', NULL, '{}', NULL, '');
INSERT INTO public.erasures VALUES ('pottery', '\xea54c0c192d04b59a2c69592535bdb46d0d782c286b70e2f0d7f1da547987287', 6);
INSERT INTO public.imported VALUES ('pottery', 'studio/Café.md', '\xc9254e64953cb59acf11be9028c99c128ef4d82421824127ce728404449424bc');
INSERT INTO public.imported VALUES ('pottery', 'studio/glazes/tenmoku.md', '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5');
INSERT INTO public.imported VALUES ('pottery', 'studio/index.md', '\x80ee17306c5926a5a98e78955ecb16ee277f62da669edc638506088c9b519979');
INSERT INTO public.imported VALUES ('pottery', 'studio/kiln.md', '\x9b80bcf89856b2f6c5f28220bd8e2e62e6f06e0801c399a7403ff322fdac72bd');
INSERT INTO public.imported VALUES ('pottery', 'studio/log.md', '\x0804252b2e67e6a99368908383baf1049c6e46ad48e8190b283afec3ce4d557b');
INSERT INTO public.replays VALUES ('pottery', '01MBB88XZFYC14G5J7FZ6D61SD', '\x81e2c6dd1d443999e58ea338f676a1b92cd047d9558035da13962ccc2d15bd12', '2027-01-02 13:08:55.423948+00', '\x0a90010a40393936643862343265316237373561356536353438393233643631333230373363376263643764613764326566356430396433393030303030303030303030311240313563663039653337633939613662623635383665336632363930636161316661393965316433633531353632303135653138326661363765633866366336371803220673747564696f300220053801', NULL);
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y1C3G0GE1H4WSR9YTP6', '\x6fc39b9e75bc76fdea86481d94e82395bb676658b7d6adb70e8fa29b14532fb9', '2027-01-02 13:08:55.476357+00', '\x0a97010a4062613839646133323033376435623832386666623438666138666161633661666165313731343831623665376262396561653331303030303030303030303032124066643137613336376266346636626462643835326236396230633539343337326633636533323761313363623030393861633238613033303864663739363262180422056e6f746573220673747564696f300312520a056e6f74657312076b6579732e6d641a40656135346330633139326430346235396132633639353932353335626462343664306437383263323836623730653266306437663164613534373938373238373801', NULL);
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y2NSNJT2J0VKFMPA2XT', '\xb21a174cbfa7a7b79eaf2bffd77c7d2785bc7745034862441f0c921be8a15108', '2027-01-02 13:08:55.515896+00', '\x0a97010a4038663966636165323966653231393033643465626561616635316365373762363230353063353366633031626461383537616261303030303030303030303033124038323434633563393764613033303564613562623530333039343937306336353763613364616233303162313131326634336432653233316464316636383664180422056e6f746573220673747564696f300312520a056e6f74657312076b6579732e6d641a40306135313933373336396462396439643435623236663162393430663063326338336535333637313061373863643536323263333435306665396431303737663801', NULL);
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y3ANCF7Y4W642AJPBCB', '\xf8f53cb953144d2a20161371c2357c1f27321465a8706105272bba28a51ac012', '2027-01-02 13:08:55.536614+00', '\x0a97010a4030643166326439633539666233363535653561663564306564656133613631306633623031366438366633636464636362346433303030303030303030303034124037396132313634623530303932333530393266323638373464326363356437636530653764643231646134336337636232623130343531396534643766666531180422056e6f746573220673747564696f300312530a0673747564696f12076b696c6e2e6d641a40616530396531666631656264656631383338613066383430616263643563613161316535613033636237313162383632613135376562366666363462316665303801', NULL);
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y4A68V0TNT5RDN7SAQ1', '\x463226dab17f09cd59a41ae9bc8c518c17f49672a3ec1e9f026da8b9c4ecfc30', '2027-01-02 13:08:55.568499+00', '\x0a97010a4033393266353164363534313565326462353461386261333961613434646534366334636530323636663033323362353830663365303030303030303030303035124035386434393637626334303432626233306230636365383536633463646138636564306230653664653335633733363638386132396133623365356138313830180422056e6f746573220673747564696f3003125d0a0673747564696f1211676c617a65732f74656d6d6f6b752e6d641a4035336538346366323236316531316539626131353731323162613664373461396363316138656361666530333833613661616632343434366262376330626335121b0a0673747564696f1211676c617a65732f74656e6d6f6b752e6d6412530a0673747564696f12076b696c6e2e6d641a40643035386663643030343966303739376636363164306332336538643736663861393938393266393035313230633738376564326363323430396565386533313801', NULL);
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y561G9DHTEH5SMZPR8A', '\x9e8b5399e9bcc8d93286b1bd163f847e4fc05bb7d74cfe60c06bebf92d936d86', '2027-01-02 13:08:55.594289+00', '\x0a97010a4063613532636137356436633566656532363531663361323464333734373437646266356564376633666561346330616364306163303030303030303030303036124035386434393637626334303432626233306230636365383536633463646138636564306230653664653335633733363638386132396133623365356138313830180422056e6f746573220673747564696f30031a40656135346330633139326430346235396132633639353932353335626462343664306437383263323836623730653266306437663164613534373938373238373801', '\x0a7a2a22080212056e6f7465731a076b6579732e6d6420012a0c6d697373696e6720747970652a250802120673747564696f1a0943616665cc812e6d6420012a0c6d697373696e6720747970652a2d0802120673747564696f1a11676c617a65732f74656d6d6f6b752e6d6420012a0c6d697373696e672074797065');
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y60PGS27YTZ2TPH1EP8', '\xbc8518c904d03a0d0e919e0203f7b0f745297956e7108fc4f1c0e12e6d8b3664', '2027-01-02 13:08:55.622107+00', '\x0a97010a4039636163333239303634626261356633316534333565366431393963613233363666303463623236346637326662656231616434303030303030303030303037124036656435363037636338326235336537316633626637373936363837383364396363323762366637396563356463383731656637633035336536393861343065180522056e6f746573220673747564696f300412530a056e6f746573120873637261702e6d641a40356662666662353436373736373237346430626664393965663939633034313864343839333663373664303264373561366365303133616133373964636364313801', '\x0a9f012a23080212056e6f7465731a0873637261702e6d6420012a0c6d697373696e6720747970652a22080212056e6f7465731a076b6579732e6d6420012a0c6d697373696e6720747970652a250802120673747564696f1a0943616665cc812e6d6420012a0c6d697373696e6720747970652a2d0802120673747564696f1a11676c617a65732f74656d6d6f6b752e6d6420012a0c6d697373696e672074797065');
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y7Z0F5G2FMZ9EH4KSCE', '\x4a24cd8a64e371c74f237bace0fb7eaa750a7e7589967dfc19e00e171f8e2f16', '2027-01-02 13:08:55.682364+00', '\x0a97010a4031306533376538383736316465333266366465653938613438643766636137383361636561613065616432643439323232363464303030303030303030303038124035386434393637626334303432626233306230636365383536633463646138636564306230653664653335633733363638386132396133623365356138313830180422056e6f746573220673747564696f300312110a056e6f746573120873637261702e6d643801', '\x0a7a2a22080212056e6f7465731a076b6579732e6d6420012a0c6d697373696e6720747970652a250802120673747564696f1a0943616665cc812e6d6420012a0c6d697373696e6720747970652a2d0802120673747564696f1a11676c617a65732f74656d6d6f6b752e6d6420012a0c6d697373696e672074797065');
INSERT INTO public.replays VALUES ('pottery', '01MBB88Y8TAE2CD2MJMBGJTS7E', '\x2949f561ff941e87fa53c958c3115ec00d2bc505e958a526fa82899794b6f569', '2027-01-02 13:08:55.708089+00', '\x0a97010a4038376439396462663463393133313931383964386233646236303661333234663231653161396239313732363866303639313333303030303030303030303039124036656435363037636338326235336537316633626637373936363837383364396363323762366637396563356463383731656637633035336536393861343065180522056e6f746573220673747564696f30043801', '\x0a9f012a23080212056e6f7465731a0873637261702e6d6420012a0c6d697373696e6720747970652a22080212056e6f7465731a076b6579732e6d6420012a0c6d697373696e6720747970652a250802120673747564696f1a0943616665cc812e6d6420012a0c6d697373696e6720747970652a2d0802120673747564696f1a11676c617a65732f74656d6d6f6b752e6d6420012a0c6d697373696e672074797065');
INSERT INTO public.replays VALUES ('pottery', 'sweep', '\x3cc04e0030bbfd7f93d0a60b6993e2a3867ac42f9105160b4418696edb9f5a09', '2027-01-02 13:08:55.723043+00', '\x0a97010a4062383636663239306637643336643833346531356330663931386230386661643134653534363937636338323463636630383064303030303030303030303061124036656435363037636338326235336537316633626637373936363837383364396363323762366637396563356463383731656637633035336536393861343065180522056e6f746573220673747564696f300412520a0673747564696f12066c6f672e6d641a40666330396366366630356264303065316337363363653232656630376661333633376439326563383735613633623630343938616134383431616433363663343801', '\x0a9f012a22080212056e6f7465731a076b6579732e6d6420012a0c6d697373696e6720747970652a23080212056e6f7465731a0873637261702e6d6420012a0c6d697373696e6720747970652a250802120673747564696f1a0943616665cc812e6d6420012a0c6d697373696e6720747970652a2d0802120673747564696f1a11676c617a65732f74656d6d6f6b752e6d6420012a0c6d697373696e672074797065');
INSERT INTO public.revisions VALUES ('pottery', 1, '\x996d8b42e1b775a5e6548923d6132073c7bcd7da7d2ef5d09d39000000000001', '\xb195cf87861e53eb00a032c6f7d244ca95e56e5d44310e6fb05e000000000000', '2027-01-02 13:08:55.416732+00', 'admin', 'First import', 1, '\xb08909b48c5a22719cf9d55d4210fc11b4f2bd9c9e5c5c839b0c312f0af9353c', '\x15cf09e37c99a6bb6586e3f2690caa1fa99e1d3c51562015e182fa67ec8f6c67', 3, 5);
INSERT INTO public.revisions VALUES ('pottery', 2, '\xba89da32037d5b828ffb48fa8faac6afae171481b6e7bb9eae31000000000002', '\x996d8b42e1b775a5e6548923d6132073c7bcd7da7d2ef5d09d39000000000001', '2027-01-02 13:08:55.472832+00', 'confined-writer', NULL, 1, '\x1d4f6d39dcd404c656d4bfc9eadbfaacf1243cefea0116070f15004e49afd846', '\xfd17a367bf4f6bdbd852b69b0c594372f3ce327a13cb0098ac28a0308df7962b', 4, 1);
INSERT INTO public.revisions VALUES ('pottery', 3, '\x8f9fcae29fe21903d4ebeaaf51ce77b62050c53fc01bda857aba000000000003', '\xba89da32037d5b828ffb48fa8faac6afae171481b6e7bb9eae31000000000002', '2027-01-02 13:08:55.511292+00', 'writer', NULL, 1, '\xd560a661c10944b93e3d6db2fed2cbc29fbe7c3b73ad6d956e18835a6b27bf0d', '\x8244c5c97da0305da5bb503094970c657ca3dab301b1112f43d2e231dd1f686d', 4, 1);
INSERT INTO public.revisions VALUES ('pottery', 4, '\x0d1f2d9c59fb3655e5af5d0edea3a610f3b016d86f3cddccb4d3000000000004', '\x8f9fcae29fe21903d4ebeaaf51ce77b62050c53fc01bda857aba000000000003', '2027-01-02 13:08:55.533878+00', 'writer', 'Go hotter', 1, '\x9c0ad88c2be6021d755d05aa5e4d3df7949cec84c06d340ef2b3948e79fd161c', '\x79a2164b5009235092f26874d2cc5d7ce0e7dd21da43c7cb2b104519e4d7ffe1', 4, 1);
INSERT INTO public.revisions VALUES ('pottery', 5, '\x392f51d65415e2db54a8ba39aa44de46c4ce0266f0323b580f3e000000000005', '\x0d1f2d9c59fb3655e5af5d0edea3a610f3b016d86f3cddccb4d3000000000004', '2027-01-02 13:08:55.564748+00', 'admin', NULL, 1, '\x3188ebc1ac5e2516233d24a2fec0bba12539d1c30e708ed86fb4e48752049a69', '\x58d4967bc4042bb30b0cce856c4cda8ced0b0e6de35c736688a29a3b3e5a8180', 4, 3);
INSERT INTO public.revisions VALUES ('pottery', 6, '\xca52ca75d6c5fee2651f3a24d374747dbf5ed7f3fea4c0acd0ac000000000006', '\x392f51d65415e2db54a8ba39aa44de46c4ce0266f0323b580f3e000000000005', '2027-01-02 13:08:55.593648+00', 'admin', 'Redact past text of notes/keys.md', 1, '\x3188ebc1ac5e2516233d24a2fec0bba12539d1c30e708ed86fb4e48752049a69', '\x58d4967bc4042bb30b0cce856c4cda8ced0b0e6de35c736688a29a3b3e5a8180', 4, 1);
INSERT INTO public.revisions VALUES ('pottery', 7, '\x9cac329064bba5f31e435e6d199ca2366f04cb264f72fbeb1ad4000000000007', '\xca52ca75d6c5fee2651f3a24d374747dbf5ed7f3fea4c0acd0ac000000000006', '2027-01-02 13:08:55.620743+00', 'admin', NULL, 1, '\xc3dd009e5a725a16f2e008488e4911db970286bc104a3414b0c198ab83fb4403', '\x6ed5607cc82b53e71f3bf779668783d9cc27b6f79ec5dc871ef7c053e698a40e', 5, 1);
INSERT INTO public.revisions VALUES ('pottery', 8, '\x10e37e88761de32f6dee98a48d7fca783aceaa0ead2d4922264d000000000008', '\x9cac329064bba5f31e435e6d199ca2366f04cb264f72fbeb1ad4000000000007', '2027-01-02 13:08:55.68123+00', 'admin', NULL, 1, '\x3188ebc1ac5e2516233d24a2fec0bba12539d1c30e708ed86fb4e48752049a69', '\x58d4967bc4042bb30b0cce856c4cda8ced0b0e6de35c736688a29a3b3e5a8180', 4, 1);
INSERT INTO public.revisions VALUES ('pottery', 9, '\x87d99dbf4c91319189d8b3db606a324f21e1a9b917268f069133000000000009', '\x10e37e88761de32f6dee98a48d7fca783aceaa0ead2d4922264d000000000008', '2027-01-02 13:08:55.707662+00', 'admin', NULL, 1, '\xc3dd009e5a725a16f2e008488e4911db970286bc104a3414b0c198ab83fb4403', '\x6ed5607cc82b53e71f3bf779668783d9cc27b6f79ec5dc871ef7c053e698a40e', 5, 1);
INSERT INTO public.revisions VALUES ('pottery', 10, '\xb866f290f7d36d834e15c0f918b08fad14e54697cc824ccf080d00000000000a', '\x87d99dbf4c91319189d8b3db606a324f21e1a9b917268f069133000000000009', '2027-01-02 13:08:55.721488+00', 'writer', NULL, 1, '\xc3dd009e5a725a16f2e008488e4911db970286bc104a3414b0c198ab83fb4403', '\x6ed5607cc82b53e71f3bf779668783d9cc27b6f79ec5dc871ef7c053e698a40e', 5, 1);
INSERT INTO public.tenants VALUES ('default', 0, '\x5f28062d3f1d3eb30183255b3b3a4a02f8033874192d8965f035000000000000', '1970-01-01 00:00:00+00', NULL, 0, 0);
INSERT INTO public.tenants VALUES ('pottery', 10, '\xb866f290f7d36d834e15c0f918b08fad14e54697cc824ccf080d00000000000a', '2027-01-02 13:08:55.721488+00', '\xca52ca75d6c5fee2651f3a24d374747dbf5ed7f3fea4c0acd0ac000000000006', 7, 230);
INSERT INTO public.texts VALUES ('pottery', '\x0804252b2e67e6a99368908383baf1049c6e46ad48e8190b283afec3ce4d557b', '\x232320323032362d30332d30340a0a52656c696e65642074686520666c75652e0a');
INSERT INTO public.texts VALUES ('pottery', '\x53e84cf2261e11e9ba157121ba6d74a9cc1a8ecafe0383a6aaf24446bb7c0bc5', '\x232054656e6d6f6b750d0a0d0a416e2069726f6e20676c617a652e0d0a');
INSERT INTO public.texts VALUES ('pottery', '\x80ee17306c5926a5a98e78955ecb16ee277f62da669edc638506088c9b519979', '\x2d205b4b696c6e5d286b696c6e2e6d64290a');
INSERT INTO public.texts VALUES ('pottery', '\x9b80bcf89856b2f6c5f28220bd8e2e62e6f06e0801c399a7403ff322fdac72bd', '\x2d2d2d0a747970653a2047756964650a746167733a205b686561745d0a2d2d2d0a23204b696c6e0a0a4669726520746f20636f6e6520362e20536565205b5b74656e6d6f6b755d5d2e0a');
INSERT INTO public.texts VALUES ('pottery', '\xc9254e64953cb59acf11be9028c99c128ef4d82421824127ce728404449424bc', '\xefbbbfe98789e896ac20616e6420636f666665652e0a');
INSERT INTO public.texts VALUES ('pottery', '\x0a51937369db9d9d45b26f1b940f0c2c83e536710a78cd5622c3450fe9d1077f', '\x54686520636f646520697320696e2074686520736166652e0a');
INSERT INTO public.texts VALUES ('pottery', '\xae09e1ff1ebdef1838a0f840abcd5ca1a1e5a03cb711b862a157eb6ff64b1fe0', '\x2d2d2d0a747970653a2047756964650a746167733a205b686561745d0a2d2d2d0a23204b696c6e0a0a4669726520746f20636f6e652031302e20536565205b5b74656e6d6f6b755d5d2e0a');
INSERT INTO public.texts VALUES ('pottery', '\xd058fcd0049f0797f661d0c23e8d76f8a99892f905120c787ed2cc2409ee8e31', '\x2d2d2d0a747970653a2047756964650a746167733a205b686561745d0a2d2d2d0a23204b696c6e0a0a4669726520746f20636f6e652031302e20536565205b5b74656d6d6f6b755d5d2e0a');
INSERT INTO public.texts VALUES ('pottery', '\x5fbffb5467767274d0bfd99ef99c0418d48936c76d02d75a6ce013aa379dccd1', '\x476f6e6520736f6f6e2e0a');
INSERT INTO public.texts VALUES ('pottery', '\xfc09cf6f05bd00e1c763ce22ef07fa3637d92ec875a63b60498aa4841ad366c4', '\x232320323032362d30332d30340a0a52656c696e65642074686520666c75652e0a53776570742074686520666c6f6f722e0a');
INSERT INTO public.tokens VALUES ('default', 'up-181d1e37', '\x181d1e3742ca66f7036122359f13c93a976e9faf817823907f225d07929643e7', 'admin', '{}', '2027-01-02 13:08:54.491163+00', NULL);
INSERT INTO public.tokens VALUES ('', 'up-c2d05855', '\xc2d058556509956c5e587c686e3847dc878775a743e6742ea8ba6e4148e9df07', 'admin', '{}', '2027-01-02 13:08:54.503683+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'admin', '\xe351bba52ecaf81e470bb56b51915a7269dbc022628ddd351302dddde1e4c193', 'admin', '{}', '2027-01-02 13:08:54.848943+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'writer', '\xb67f255246dd4bdc339f92c392a04e729eabfa759ac65d5263222aadec176d1b', 'write', '{}', '2027-01-02 13:08:54.919408+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'reader', '\x68fae4e0023da6fd61e4d2a1ff431dae8ce89631bcb220ee4835614cd884ca63', 'read', '{}', '2027-01-02 13:08:54.994769+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'confined-writer', '\x21bfea8f0596a292510b5b4a2cc526f724e2fc602275d7ddeeab4e2bda32f5b7', 'write', '{notes}', '2027-01-02 13:08:55.063514+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'confined-reader', '\x3b0f7cddea27a5dd297cbfbd1625cbf86c5dc4a6e0241f83b690916cd245650c', 'read', '{notes}', '2027-01-02 13:08:55.134612+00', NULL);
INSERT INTO public.tokens VALUES ('pottery', 'expiring', '\x6bbd84714087cc53201d5bfe31b36c79254de8850c5c0c849668b4bfdb652691', 'read', '{}', '2027-01-02 13:08:55.205893+00', '2999-01-02 00:00:00+00');
INSERT INTO public.tokens VALUES ('pottery', 'expired', '\x390bfd845ba16b03d28e09ad7331f308389a85132fbc6fd6b1c7d345aa6454eb', 'read', '{}', '2027-01-02 13:08:55.277061+00', '2027-01-02 13:08:57.225252+00');
INSERT INTO public.tokens VALUES ('', 'operator', '\xfebe5757ec26dce6db158457ff3b594fac00becf7fb1001a4268d05be8ef702d', 'admin', '{}', '2027-01-02 13:08:55.346609+00', NULL);
SELECT pg_catalog.setval('public.engram_moderations_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.bundle_lists
    ADD CONSTRAINT bundle_lists_pkey PRIMARY KEY (tenant, seq);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (tenant, seq, address);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (tenant, address);
ALTER TABLE ONLY public.engram_backlinks
    ADD CONSTRAINT engram_backlinks_pkey PRIMARY KEY (target, source);
ALTER TABLE ONLY public.engram_keys
    ADD CONSTRAINT engram_keys_pkey PRIMARY KEY (engram);
ALTER TABLE ONLY public.engram_moderations
    ADD CONSTRAINT engram_moderations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.engram_postings
    ADD CONSTRAINT engram_postings_pkey PRIMARY KEY (segment, last_word);
ALTER TABLE ONLY public.engram_segments
    ADD CONSTRAINT engram_segments_pkey PRIMARY KEY (start);
ALTER TABLE ONLY public.engrams
    ADD CONSTRAINT engrams_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.engrams
    ADD CONSTRAINT engrams_seq_key UNIQUE (seq);
ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (tenant, hash);
ALTER TABLE ONLY public.imported
    ADD CONSTRAINT imported_pkey PRIMARY KEY (tenant, address);
ALTER TABLE ONLY public.replays
    ADD CONSTRAINT replays_pkey PRIMARY KEY (tenant, key);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (tenant, seq);
ALTER TABLE ONLY public.staged_texts
    ADD CONSTRAINT staged_texts_pkey PRIMARY KEY (tenant, import, part);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (tenant, hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (tenant, name);
CREATE INDEX changes_by_document ON public.changes USING btree ((((tenant || '/'::text) || address)), seq);
CREATE INDEX engram_keys_key_request_idx ON public.engram_keys USING btree (key, request);
CREATE INDEX replays_by_age ON public.replays USING btree (created);
CREATE TRIGGER guard_rows BEFORE DELETE OR UPDATE ON public.engrams FOR EACH ROW EXECUTE FUNCTION public.guard_engram();
CREATE TRIGGER guard_table BEFORE TRUNCATE ON public.engrams FOR EACH STATEMENT EXECUTE FUNCTION public.guard_engram();
