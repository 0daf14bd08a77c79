use commonplace_catalog::Change;
use commonplace_models::Model;
use commonplace_store::imports::FileHistory;

use super::{super::renames::find_renames, *};

fn file(at: &str, text: Option<&str>) -> Change {
    match text {
        Some(text) => Change::Put(Catalog::prepare(address(at), hash(text), text)),
        None => Change::Remove(address(at)),
    }
}

fn import(files: Vec<Change>) -> Import {
    Import { source: "default".into(), files, force: false, reset: false }
}

fn base(text: Option<&str>) -> FileHistory {
    FileHistory { base: text.map(hash), was_removed: false }
}

fn verdict(import: &Import, document: Option<&str>, history: FileHistory) -> &'static str {
    let mut tenant = Tenant::with(document.map(|text| ("b/a.md", text)).as_slice());
    match import.merge(&tenant.draft(), vec![history]).map(|merged| merged.outcome) {
        Ok(Outcome { written: 1, .. }) => "written",
        Ok(Outcome { deleted: 1, .. }) => "deleted",
        Ok(Outcome { kept: 1, .. }) => "kept",
        Ok(_) => "same",
        Err(refusal) => {
            assert_eq!(conflicting_paths(&refusal), ["a.md"]);
            "conflict"
        }
    }
}

#[test]
fn the_side_that_changed_since_the_base_wins() {
    let (old, ours, theirs) = (Some("old"), Some("ours"), Some("theirs"));
    // The file, the document and the base; then the verdict as it is, with force, and with reset.
    for (text, document, base_text, verdicts) in [
        (ours, None, None, ["written"; 3]),
        (ours, old, old, ["written"; 3]),
        (ours, ours, old, ["same"; 3]),
        (None, old, old, ["deleted"; 3]),
        (None, theirs, old, ["kept"; 3]),
        (old, theirs, old, ["kept", "kept", "written"]),
        (old, None, old, ["kept", "kept", "written"]),
        (ours, theirs, old, ["conflict", "written", "written"]),
        (ours, theirs, None, ["conflict", "written", "written"]),
        (ours, None, old, ["conflict", "written", "written"]),
    ] {
        let found = [(false, false), (true, false), (false, true)].map(|(force, reset)| {
            let import = Import { force, reset, ..import(vec![file("b/a.md", text)]) };
            verdict(&import, document, base(base_text))
        });
        assert_eq!(found, verdicts, "{text:?} over {document:?}, from {base_text:?}");
    }
}

#[test]
fn a_stale_copy_does_not_bring_back_a_removed_document() {
    let history = FileHistory { base: None, was_removed: true };
    assert_eq!(verdict(&import(vec![file("b/a.md", Some("old"))]), None, history), "conflict");
}

#[test]
fn a_file_whose_name_changed_its_normal_form_keeps_its_document_and_its_base() {
    let (composed, decomposed) = ("b/\u{e9}.md", "b/e\u{301}.md");
    let mut tenant = Tenant::with(&[(composed, "old")]);
    let import = import(vec![file(decomposed, Some("new")), file(composed, None)]);
    let merged = import.merge(&tenant.draft(), vec![base(None), base(Some("old"))]).unwrap();
    let changes: Vec<_> =
        merged.changes.iter().map(|it| (it.address().as_str(), it.hash())).collect();
    assert_eq!(changes, [(composed, Some(hash("new")))]);
    assert_eq!(merged.forgotten, [&address(composed)]);
}

#[test]
fn an_import_that_changes_nothing_makes_no_revision() {
    let mut tenant = Tenant::with(&[("b/a.md", "a")]);
    let write = Write::import(caller(None), import(Vec::new()), None, None).unwrap();
    let mut draft = tenant.draft();
    write.finish(&mut draft, Ok(Outcome::default())).unwrap();
    assert!(draft.rows.is_empty());
}

#[test]
fn a_rename_is_recorded_only_where_it_is_certain() {
    let documents =
        [("b/one.md", "unique"), ("b/x.md", "twin"), ("b/y.md", "twin"), ("b/empty.md", "")];
    let tenant = Tenant::with(&documents);
    let added =
        [("b/two.md", "unique"), ("b/dir/x.md", "twin"), ("b/z.md", "twin"), ("b/blank.md", "")];
    let removals = documents.map(|(at, _)| file(at, None));
    let changes: Vec<_> =
        removals.into_iter().chain(added.map(|(at, it)| file(at, Some(it)))).collect();
    let certain = [("b/one.md", "b/two.md"), ("b/x.md", "b/dir/x.md")];
    let certain = certain.map(|(from, to)| (address(from), address(to)));
    assert_eq!(find_renames(&tenant.catalog, &changes), certain.into_iter().collect());
}
