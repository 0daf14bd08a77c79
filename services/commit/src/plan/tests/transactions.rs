use super::*;

#[test]
fn a_refused_write_leaves_no_trace_between_its_neighbours() {
    let mut tenant = Tenant::with(&[("b/a.md", "one\n")]);
    let writes = [
        request([append("b/a.md", "two")]),
        request([write("b/new.md", "new"), replace("b/a.md", "absent", "x")]),
        request([append("b/a.md", "three")]),
    ];
    let answers = tenant.batch(&writes.map(|it| Write::transact(caller(None), it).unwrap()));
    assert_eq!(answers[1].as_ref().unwrap_err().field(), Some("changes[1].edit.edits[0]"));
    let documents = tenant.documents();
    assert_eq!(documents.keys().collect::<Vec<_>>(), ["b/a.md"]);
    assert_eq!(documents["b/a.md"].split_whitespace().collect::<Vec<_>>(), ["one", "two", "three"]);
    assert_eq!(tenant.head.revision.seq(), 3);
    assert_eq!(tenant.fetches, [[hash("one\n")]], "a run of edits needs one fetch");
}

#[test]
fn every_failed_precondition_is_named() {
    let mut tenant =
        Tenant::with(&[("b/a.md", "a"), ("b/c.md", "c"), ("b/d.md", "d"), ("b/e.md", "e")]);
    let refusal = tenant.transact([
        write("b/a.md", "exists"),
        append("b/missing.md", "x"),
        replacing("stale", write("b/c.md", "x")),
        replacing("d", move_to("b/d.md", "b/e.md")),
        write("b/fine.md", "x"),
    ]);
    let refusal = refusal.unwrap_err();
    assert_eq!(conflicting_paths(&refusal), ["a.md", "missing.md", "c.md", "e.md"]);
    assert_eq!(refusal.revision(), Some(tenant.head.revision));
}

#[test]
fn a_malformed_change_is_refused_with_the_path_of_its_field() {
    let no_edits = change("b/a.md", Operation::Edit(v1::Edits::default()));
    for (malformed, field) in [
        (write("b/a.txt", ""), "changes[1].path"),
        (write("../a.md", ""), "changes[1].bundle"),
        (write("b/first.md", ""), "changes[1].path"),
        (move_to("b/a.md", "b/c.md"), "changes[1].replaces"),
        (replacing("a", move_to("b/a.md", "b/c.txt")), "changes[1].move.path"),
        (no_edits, "changes[1].edit.edits"),
        (v1::Change { operation: None, ..write("b/a.md", "") }, "changes[1].operation"),
    ] {
        let refusal = Tenant::with(&[]).transact([write("b/first.md", ""), malformed]).unwrap_err();
        assert_eq!((refusal.reason(), refusal.field()), (Reason::Invalid, Some(field)));
    }
}

#[test]
fn a_move_rewrites_stored_links_and_those_written_with_it() {
    let mut tenant =
        Tenant::with(&[("b/a.md", "A"), ("b/old.md", "[a](a.md)"), ("b/other.md", "-")]);
    let changes = [replacing("A", move_to("b/a.md", "b/z.md")), write("b/new.md", "See [a](a.md)")];
    tenant.transact(changes).unwrap();
    let documents = tenant.documents();
    assert_eq!((&*documents["b/old.md"], &*documents["b/new.md"]), ("[a](z.md)", "See [a](z.md)"));
    let moved = tenant.stored.revisions[1].changes.last().unwrap();
    assert_eq!((moved.address.as_str(), &moved.origin), ("b/z.md", &Some(address("b/a.md"))));
    assert_eq!(tenant.fetches.concat().len(), 2, "only the moved and the linking document");
}

#[test]
fn a_confined_token_cannot_reach_another_bundle_through_the_links_that_a_move_rewrites() {
    let mut tenant = Tenant::with(&[("own/a.md", "A"), ("other/b.md", "[a](../own/a.md)")]);
    let digest = tenant.catalog.digest();
    let moved = request([replacing("A", move_to("own/a.md", "own/z.md"))]);
    assert_eq!(tenant.send(caller(Some("own")), moved).unwrap_err().reason(), Reason::Forbidden);
    assert_eq!((tenant.catalog.digest(), tenant.head.revision.seq()), (digest, 1));
}

#[test]
fn a_name_in_another_normal_form_reaches_the_stored_document() {
    let (composed, decomposed) = ("b/caf\u{e9}.md", "b/cafe\u{301}.md");
    let mut tenant = Tenant::with(&[(composed, "old")]);
    tenant.transact([replace(decomposed, "old", "new")]).unwrap();
    assert_eq!(tenant.documents(), [(composed.into(), "new".into())].into());
    let twins = [write("b/\u{e9}.md", "x"), write("b/e\u{301}.md", "y")];
    assert_eq!(tenant.transact(twins).unwrap_err().field(), Some("changes[1].path"));
}

#[test]
fn the_edits_of_one_transaction_share_a_fetch() {
    let mut tenant = Tenant::with(&[("b/a.md", "a"), ("b/c.md", "c"), ("b/d.md", "d")]);
    tenant
        .transact([
            append("b/a.md", "x"),
            replacing("c", write("b/c.md", "x")),
            append("b/d.md", "x"),
        ])
        .unwrap();
    assert_eq!(tenant.fetches, [[hash("a"), hash("d")]]);
}

#[test]
fn the_list_of_bundles_is_stored_only_when_it_changes() {
    let mut tenant = Tenant::with(&[("b/a.md", "a")]);
    tenant.transact([write("b/c.md", "c")]).unwrap();
    tenant.transact([write("new/d.md", "d")]).unwrap();
    let lists = tenant
        .stored
        .revisions
        .iter()
        .map(|it| it.bundles.as_ref().map(|list| list.first.join(" ")));
    assert_eq!(lists.collect::<Vec<_>>(), [Some("b".into()), None, Some("b new".into())]);
}

#[test]
fn no_expected_revision_matches_a_tenant_without_commits() {
    let mut tenant = Tenant::with(&[]);
    for expected in [String::new(), tenant.head.revision.to_string()] {
        let guarded = v1::TransactRequest {
            expected_revision: Some(expected),
            ..request([write("b/a.md", "")])
        };
        assert_eq!(tenant.send(caller(None), guarded).unwrap_err().reason(), Reason::Conflict);
    }
}
