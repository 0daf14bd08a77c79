use commonplace_proto::v1::Filter;
use commonplace_types::Reason;

use super::*;

const NONE: [&str; 0] = [];

#[test]
fn the_table_has_its_comments_in_order_and_stays_well_formed() {
    let model = model(&[
        ("my studio/kiln.md", "---\ndescription: \"Fires\\tpots\\nslowly\"\n---\nSee [[wheel]]."),
        ("my studio/wheel.md", "It turns."),
        ("yard/shed.md", "Fires too."),
    ]);
    let request =
        SearchRequest { bundle: Some("my%20studio".into()), ..query("fires\tand\r\npots") };
    let expected = "# tenant: acme\n# bundles: my%20studio yard\n# bundle: my%20studio\n\
        # query: fires and pots\n# hits: 1 direct, 1 linked\n\
        id\tbundle\tkind\tstatus\tgrain\tsummary\tlinks\tpos\n\
        kiln\tmy%20studio\t-\t-\t-\tFires pots slowly\twheel\t-\n\
        wheel\tmy%20studio\t-\t-\t-\tIt turns.\t-\t-\n";
    assert_eq!(read(&model, &request).unwrap().table, expected);
    let unknown = SearchRequest { bundle: Some("no\u{1}\nsuch".into()), ..query("fires") };
    assert_eq!(rows(&model, &unknown), NONE);
}

#[test]
fn an_exact_id_comes_first_and_exact_titles_next() {
    let model = model(&[
        ("a/loud.md", "---\ntitle: Kilns\ntags: kiln\n---\nkiln kiln kiln kiln"),
        ("a/first.md", "---\ntitle: Kiln\n---\nNothing."),
        ("a/second.md", "---\ntitle: kiln\n---\nA kiln."),
        ("a/kiln.md", "---\ntitle: Oven\n---\nNothing."),
        ("a/odd.md", "---\ntitle: '???'\n---\nNothing."),
    ]);
    assert_eq!(rows(&model, &query("kiln")), ["kiln@-", "second@0", "first@-", "loud@0"]);
    assert_eq!(
        rows(&model, &SearchRequest { k: Some(2), ..query("kiln") }),
        ["kiln@-", "second@0"]
    );
    assert_eq!(rows(&model, &query("kilned")), ["loud@0", "second@0", "first@-", "kiln@-"]);
    assert_eq!(rows(&model, &query("???")), ["odd@-"]);
    assert_eq!(rows(&model, &query("!?")), NONE);
}

#[test]
fn every_field_is_searched() {
    let fields = "type: Recipe\nstatus: draft\ngrain: batch_id\ntags: [celadon]\naliases: [greenware]\ndescription: Jade";
    let model = model(&[
        ("studio/glazes/first.md", &format!("---\n{fields}\nzone: annexe\n---\nText.")),
        ("yard/slips/index.md", "---\ntitle: Other\n---\nText."),
    ]);
    for q in ["recipes", "draft", "batch", "celadon", "greenware", "jade", "glaze", "studio"] {
        assert_eq!(rows(&model, &query(q)), ["first@-"], "{q}");
    }
    assert_eq!(rows(&model, &query("slip")), ["index@-"]);
    assert_eq!(rows(&model, &query("annexe")), ["first@-"]);
    assert_eq!(rows(&model, &query("zone")), NONE, "a key is no value");
}

#[test]
fn inputs_that_other_tools_miss_are_found() {
    let model = model(&[
        ("a/chinese.md", "今天我们修理了陶瓷窑炉"),
        ("a/version.md", "needs 4.12.7"),
        ("a/counts.md", "7 pots, 4 lids, 12 cups"),
        ("a/which.md", "Locates a program."),
        ("a/bad.md", "---\ntitle: Kilns: a primer\n---\nFire slowly."),
    ]);
    assert_eq!(rows(&model, &query("陶瓷")), ["chinese@0"]);
    assert_eq!(rows(&model, &query("陶瓷 价格")), ["chinese@0"]);
    assert_eq!(rows(&model, &query("4.12.7")), ["version@0", "counts@0"]);
    assert_eq!(rows(&model, &query("which")), ["which@-"]);
    assert_eq!(rows(&model, &query("slowly")), ["bad@0"]);
}

#[test]
fn ties_go_by_id_and_filters_apply_before_the_cut() {
    let mut model = model(&[("small/weak.md", "One kiln among very many other words.")]);
    model.apply(
        (0..500)
            .rev()
            .map(|n| update(&format!("big/n{n:03}.md"), Some("kiln kiln kiln")))
            .collect(),
    );
    let three = SearchRequest { k: Some(3), ..query("kiln") };
    assert_eq!(rows(&model, &three), ["n000@0", "n001@0", "n002@0"]);
    assert_eq!(rows(&model, &SearchRequest { bundle: Some("small".into()), ..three }), ["weak@0"]);
}

#[test]
fn each_filter_narrows_hits_and_linked_rows() {
    let model = model(&[
        ("a/cafe\u{301}/one.md", "---\ntype: Run Book\ntags: [clay, fire]\n---\nkiln [[quiet]]"),
        ("a/two.md", "---\nstatus: Draft\ntags: '#Clay'\n---\nkiln"),
        ("a/three.md", "---\nstale_after: 2029-01-01\n---\nkiln"),
        ("a/quiet.md", "---\ntags: fire\n---\nNothing."),
    ]);
    let text = |text: &str| Some(text.to_owned());
    let tags = |tags: &[&str]| Filter {
        tags: tags.iter().map(|&tag| tag.into()).collect(),
        ..Filter::default()
    };
    let cases = [
        (Filter { kind: text("run book"), ..Filter::default() }, &["one@0"][..]),
        (Filter { status: text("draft"), ..Filter::default() }, &["two@0"]),
        (Filter { status: text("stale"), ..Filter::default() }, &["three@0"]),
        (Filter { status: text("stable"), ..Filter::default() }, &["one@0", "quiet@-"]),
        (Filter { path: text("café/"), ..Filter::default() }, &["one@0"]),
        (Filter { kind: text("run_book"), path: text("t"), ..Filter::default() }, &[]),
        (tags(&["CLAY"]), &["two@0", "one@0"]),
        (tags(&["clay", "#fire", "fire"]), &["one@0"]),
        (tags(&["fire"]), &["one@0", "quiet@-"]),
    ];
    for (filter, expected) in cases {
        let request = SearchRequest { filter: Some(filter), ..query("kiln") };
        assert_eq!(rows(&model, &request), expected, "{:?}", request.filter);
    }
}

#[test]
fn linked_rows_go_by_linking_hits_then_rank_then_id() {
    let model = model(&[
        ("a/best.md", "kiln kiln kiln [[z]] [[y]] [[shared]] [[next]]"),
        ("a/next.md", "Some words. kiln [[b]] [[shared]] [[shared]]"),
        ("a/shared.md", ""),
        ("a/b.md", ""),
        ("a/y.md", ""),
        ("a/z.md", ""),
    ]);
    assert_eq!(rows(&model, &query("kiln")), ["best@0", "next@0", "shared@-", "y@-", "z@-", "b@-"]);
    assert_eq!(
        rows(&model, &SearchRequest { k: Some(2), ..query("kiln") })[2..],
        ["shared@-", "y@-"]
    );
    assert_eq!(rows(&model, &SearchRequest { expand: Some(false), ..query("kiln") }).len(), 2);
}

#[test]
fn pos_centres_the_words_in_characters() {
    let filler = "é🏺 ".repeat(1000);
    let model =
        model(&[("a/long.md", &format!("---\ntype: x\n---\nkiln {filler}Kilns cool {filler}"))]);
    assert_eq!(rows(&model, &query("cooling kiln")), [format!("long@{}", 3005 - 995)]);
}

#[test]
fn a_deleted_note_leaves_no_hit_row_or_link() {
    let mut model = model(&[("a/gone.md", "porcelain"), ("a/stays.md", "kiln [[gone]]")]);
    model.apply(vec![update("a/gone.md", None)]);
    assert_eq!(rows(&model, &query("porcelain")), NONE);
    assert!(read(&model, &query("kiln")).unwrap().table.ends_with("\t-\t0\n"));
}

#[test]
fn limits_hold_to_the_byte() {
    let model = SearchModel::default();
    let refusal = |request: SearchRequest| read(&model, &request).err().map(|error| error.reason());
    assert_eq!(refusal(query("")), Some(Reason::Invalid));
    assert_eq!(refusal(query(&"a".repeat(8192))), None);
    assert_eq!(refusal(query(&"a".repeat(8193))), Some(Reason::TooLarge));
    for (k, expected) in
        [(0, Some(Reason::Invalid)), (1, None), (1000, None), (1001, Some(Reason::Invalid))]
    {
        assert_eq!(refusal(SearchRequest { k: Some(k), ..query("a") }), expected);
    }
}
