use std::collections::BTreeSet;

use commonplace_types::Principal;

use super::{super::secret::Secret, *};

fn hashes(texts: &[&str]) -> BTreeSet<DocumentHash> {
    texts.iter().map(|text| hash(text)).collect()
}

/// The past `texts` of `own/a.md`, of which `other/b.md` once held `shared`.
fn targets(texts: &[&str]) -> Targets {
    let own = texts.iter().map(|text| (address("own/a.md"), hash(text)));
    Targets {
        document: Some(address("own/a.md")),
        hashes: hashes(texts),
        in_history: own.chain([(address("other/b.md"), hash("shared"))]).collect(),
        ..Targets::default()
    }
}

fn decide(
    mut targets: Targets,
    draft: &mut Draft<'_>,
    principal: &Principal,
) -> Result<(BTreeSet<DocumentHash>, Outcome)> {
    targets.find_current(draft.catalog());
    targets.plan(draft, principal)
}

#[test]
fn a_version_stays_while_it_is_current_or_in_the_past_of_a_forbidden_bundle() {
    let mut tenant = Tenant::with(&[("own/a.md", "now"), ("own/template.md", "template")]);
    let all = ["secret", "template", "shared"];
    let mut plan = |texts: &[&str], bundle| {
        decide(targets(texts), &mut tenant.draft(), &caller(bundle).principal)
    };

    assert_eq!(plan(&all, None).unwrap().0, hashes(&["secret", "shared"]));
    let (erased, outcome) = plan(&all, Some("own")).unwrap();
    let kept: Vec<_> = outcome.documents.iter().map(|it| it.path.as_str()).collect();
    assert_eq!((erased, kept), (hashes(&["secret"]), vec!["b.md", "template.md"]));

    assert_eq!(conflicting_paths(&plan(&["template"], None).unwrap_err()), ["template.md"]);
    assert_eq!(plan(&["shared"], Some("own")).unwrap_err().reason(), Reason::Forbidden);
}

#[test]
fn a_named_text_is_erased_everywhere_or_nowhere() {
    let mut tenant = Tenant::with(&[("own/a.md", "now")]);
    let targets = Targets { document: None, ..targets(&["secret", "now"]) };
    let refusal = decide(targets, &mut tenant.draft(), &caller(None).principal).unwrap_err();
    assert_eq!(conflicting_paths(&refusal), ["a.md"]);
}

#[test]
fn a_redaction_is_a_revision_in_the_history_of_each_document_that_it_reached() {
    let mut tenant = Tenant::with(&[("own/a.md", "now")]);
    let request =
        v1::RedactRequest { bundle: "own".into(), path: "a.md".into(), ..Default::default() };
    let (write, mut draft) = (Write::redact(caller(None), request).unwrap(), tenant.draft());
    let planned = decide(targets(&["shared"]), &mut draft, &write.head.principal);
    write.finish(&mut draft, planned.map(|(_, outcome)| outcome)).unwrap();
    let revision = &draft.rows.revisions[0];
    let changes = revision.changes.iter().map(|it| (it.address.as_str(), it.before == it.after));
    assert_eq!(changes.collect::<Vec<_>>(), [("other/b.md", true), ("own/a.md", true)]);
    assert_eq!(draft.head.redaction, Some(revision.id));
}

#[test]
fn only_versions_that_the_document_had_can_be_chosen() {
    let choose = |past: &[&str], current: Option<&str>, wanted: Option<&str>| {
        choose_versions(hashes(past), current.map(hash), wanted.map(hash)).map_err(|it| it.reason())
    };
    assert_eq!(choose(&["a", "b"], Some("c"), None), Ok(hashes(&["a", "b"])));
    assert_eq!(choose(&["a", "b"], None, Some("b")), Ok(hashes(&["b"])));
    assert_eq!(choose(&[], Some("c"), None), Ok(hashes(&["c"])));
    assert_eq!(choose(&["a"], Some("c"), Some("other")), Err(Reason::NotFound));
    assert_eq!(choose(&[], None, None), Err(Reason::NotFound));
}

#[test]
fn a_secret_is_found_with_any_line_ends() {
    let secret = Secret::new("key\r\nvalue");
    assert!(["a key\nvalue.", "key\r\nvalue", "key\rvalue"].iter().all(|text| secret.is_in(text)));
    assert!(!secret.is_in("key value"));
}
