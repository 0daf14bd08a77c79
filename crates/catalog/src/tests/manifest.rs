use commonplace_types::table::COLUMNS;

use super::{catalog, day, put, remove};
use crate::{Catalog, Delta};

const INVOICES: &str = "---\ntype: BigQuery Table\nstatus: draft\ngrain: \"invoice\\t id\"\n\
                        description: \"One row\\nper invoice.\"\n---\n[[refunds]] [[payers]] [p](payers.md) [[invoices]]";

fn sales() -> Catalog {
    catalog(&[
        ("sales/refunds.md", "---\nstale_after: 2031-03-04\n---"),
        ("sales/invoices.md", INVOICES),
        ("sales/payers.md", "# Payers"),
        ("on call/pager.md", "Who to page. And when."),
        ("empty/index.md", "- [[pager]]"),
    ])
}

#[test]
fn the_manifest_has_one_well_formed_row_a_concept() {
    let header = format!("# tenant: acme\n# bundles: on%20call sales\n{COLUMNS}\n");
    let pager = "pager\ton%20call\t-\t-\t-\tWho to page.\t-\n";
    let rest = "invoices\tsales\tbigquery_table\tdraft\tinvoice id\tOne row per invoice.\tpayers refunds\n\
                payers\tsales\t-\t-\t-\tPayers\t-\n\
                refunds\tsales\t-\tstale\t-\trefunds\t-\n";
    assert_eq!(sales().manifest("acme", None, day(5)), format!("{header}{pager}{rest}"));
    assert_eq!(sales().manifest("acme", Some("on call"), day(5)), format!("{header}{pager}"));
}

#[test]
fn a_note_compiles_to_the_same_row_however_it_was_saved() {
    let note = "---\ntype: Note\ngrain: |\n  a\n  b\nup: '[[kiln]]'\n---\nCafé\n====\nFire\nslowly. Then [cool](rack.md).\n";
    let manifest = |name, text: &str| {
        catalog(&[(name, text), ("b/kiln.md", "[[café]]"), ("b/rack.md", "")]).manifest(
            "t",
            None,
            day(1),
        )
    };
    let plain = manifest("b/café.md", note);
    assert!(plain.contains("café\tb\tnote\t-\ta b\tFire slowly.\tkiln rack\n"));
    for (name, text) in [
        ("b/café.md", note.replace('\n', "\r\n")),
        ("b/café.md", format!("\u{feff}{}", note.replace('\n', "\r\n").trim_end())),
        ("b/café.md", note.replace("type", "TYPE").replace("grain", "Grain")),
        ("b/café.md", note.replace('\n', "\r")),
        ("b/café.MD", note.to_owned()),
        ("b/cafe\u{301}.md", note.to_owned()),
    ] {
        assert_eq!(manifest(name, &text), plain);
    }
}

#[test]
fn the_snapshot_changes_when_a_concept_goes_stale_and_at_no_other_time() {
    let catalog = sales();
    let [first, fourth, fifth, ninth] = [1, 4, 5, 9].map(|number| catalog.snapshot(day(number)));
    assert!(first == fourth && fourth != fifth && fifth == ninth);
}

#[test]
fn the_snapshot_changes_with_any_value_or_text_but_not_with_a_comment() {
    let mut catalog = sales();
    let mut is_changed_by = |change| {
        let before = catalog.snapshot(day(1));
        catalog.apply(vec![change]);
        catalog.snapshot(day(1)) != before
    };
    let with = |line: &str| {
        put("sales/invoices.md", &INVOICES.replace("status:", &format!("{line}\nstatus:")))
    };
    assert!(!is_changed_by(with("# a comment")));
    assert!(is_changed_by(with("owner: me")) && is_changed_by(with("owner: you")));
    let log = |entry| put("new/log.md", &format!("---\ntype: Log\n---\n{entry}"));
    assert!(is_changed_by(log("One.")) && is_changed_by(log("Two.")));
    assert!(is_changed_by(remove("empty/index.md")));
}

#[test]
fn the_digest_covers_the_address_the_body_and_every_field() {
    let fields = ["type", "title", "description", "status", "grain", "tags", "aliases"];
    let mut texts = fields.map(|field| format!("---\n{field}: x\n---\n")).to_vec();
    texts.extend(
        ["", " ", "---\nup: '[[x]]'\n---", "---\nstale_after: 2031-03-04\n---"].map(String::from),
    );
    let mut digests: Vec<_> =
        texts.iter().map(|text| catalog(&[("b/a.md", text)]).digest()).collect();
    digests.extend([catalog(&[("b/x/a.md", "")]).digest(), Catalog::default().digest()]);
    digests.sort_unstable();
    digests.dedup();
    assert_eq!(digests.len(), texts.len() + 2);
}

#[test]
fn a_delta_has_renamed_relinked_and_newly_stale_rows_and_no_others() {
    let mut catalog = sales();
    let back =
        catalog.apply(vec![put("on call/payers.md", ""), put("on call/pager.md", "Who to page.")]);
    let delta = catalog.delta(back, day(4), day(5), None);
    let ids: Vec<_> = delta.rows.lines().map(|row| row.split('\t').next().unwrap()).collect();
    assert_eq!(ids, ["on%20call/payers", "invoices", "refunds", "sales/payers"]);
    assert_eq!(delta.removed, ["payers"]);
    assert_eq!(catalog.delta(Vec::new(), day(5), day(9), None), Delta::default());
}
