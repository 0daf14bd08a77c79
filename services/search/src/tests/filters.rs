//! Filters by field, time and author, and lists.

use commonplace_proto::v1::Filter;
use rand::prelude::*;

use super::*;

fn listed(model: &SearchModel, filter: Filter) -> Vec<String> {
    let hits = read(model, &SearchRequest { filter: Some(filter), ..query("") }).unwrap().hits;
    hits.into_iter().map(|hit| hit.id).collect()
}

fn field(key: &str, value: &str) -> Filter {
    Filter { fields: [(key.into(), value.into())].into(), ..Filter::default() }
}

#[test]
fn a_field_matches_a_whole_value_or_a_whole_item_in_any_case() {
    for (frontmatter, key, matching, others) in [
        ("Owner: Lee", "OWNER", &["lee", " Lee "][..], &["le", "lee kim", ""][..]),
        ("owner: Lee, Kim", "owner", &["lee, kim"], &["lee", "kim"]),
        ("owner: ['Lee, Kim', Ana]", "owner", &["lee, kim", "ana"], &["lee", "kim, ana"]),
        (
            "owner:\n  - '[[José]]'\n  - Ana",
            "owner",
            &["jose\u{301}", "[[josé]]", "ana"],
            &["jose"],
        ),
        ("review:\n  by: Lee", "review.by", &["lee"], &["by"]),
        ("cone: 6", "cone", &["6"], &["60"]),
        ("type: Data Table", "type", &["data table", "data_table"], &["data"]),
        ("tags: [Clay, fire]", "tags", &["clay", "#fire"], &["cla"]),
        ("status: Stable", "status", &["stable"], &["draft"]),
        ("title: Wet clay", "title", &["wet clay"], &["wet"]),
    ] {
        let model = model(&[
            ("a/note.md", &format!("---\n{frontmatter}\n---\nText.")),
            ("a/other.md", "owner: Lee"),
        ]);
        for value in matching {
            assert_eq!(listed(&model, field(key, value)), ["note"], "{frontmatter}: {value}");
        }
        for value in others {
            assert_eq!(listed(&model, field(key, value)), [""; 0], "{frontmatter}: {value}");
        }
    }
}

#[test]
fn a_list_is_newest_first_and_its_pages_join() {
    let texts = ["xxx", "x", "xxxx", "xx", "xx"];
    let model = model(
        &[0, 1, 2, 3, 4]
            .map(|it| (["a/p.md", "a/q.md", "a/r.md", "b/s.md", "a/t.md"][it], texts[it])),
    );
    assert_eq!(listed(&model, Filter::default()), ["q", "t", "s", "p", "r"]);
    let some = |text: &str| Some(text.to_owned());
    assert_eq!(
        listed(&model, Filter { since: some("3h"), until: some("2h"), ..Filter::default() }),
        ["t", "s", "p"]
    );
    assert_eq!(listed(&model, Filter { author: some("odd"), ..Filter::default() }), ["q", "p"]);

    let page = |offset| SearchRequest {
        bundle: some("a"),
        k: Some(3),
        offset: Some(offset),
        dates: true,
        ..query("")
    };
    let [first, second] = [0, 3].map(|offset| read(&model, &page(offset)).unwrap());
    assert_eq!((first.hits.len(), first.total), (3, Some(4)));
    assert!(
        second.table.ends_with(
            "links\tupdated\tauthor\tpos\nr\ta\t-\t-\t-\txxxx\t-\t2029-12-31T20:00:00Z\teven\t-\n"
        ),
        "{}",
        second.table
    );
    assert_eq!(read(&model, &query("")).unwrap_err().field(), Some("q"));
    let bad = SearchRequest {
        filter: Some(Filter { since: some("soon"), ..Filter::default() }),
        ..query("x")
    };
    assert_eq!(read(&model, &bad).unwrap_err().field(), Some("filter.since"));
}

#[test]
fn a_filter_gives_the_same_hits_however_often_it_was_used_and_after_edits() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut document = |number: usize| {
        let words: Vec<_> = (0..rng.random_range(1..9))
            .map(|_| *["kiln", "clay", "cone", "slip"].choose(rng).unwrap())
            .collect();
        let owner = if rng.random_ratio(1, 90) { "lee" } else { "kim" };
        update(
            &format!("a/{}/{number}.md", number / 700 % 3),
            Some(&format!("---\nowner: {owner}\n---\n{}", words.join(" "))),
        )
    };
    let mut model = SearchModel::default();
    for step in [1, 13] {
        model.apply((0..5000).step_by(step).map(&mut document).collect());
        for filter in [
            field("owner", "lee"),
            field("owner", "nobody"),
            Filter { path: Some("2/".into()), ..Filter::default() },
        ] {
            let requests = ["kiln", "kiln cone", "slip clay cone"].map(|q| SearchRequest {
                filter: Some(filter.clone()),
                k: Some(20),
                ..query(q)
            });
            let answers = || requests.each_ref().map(|request| rows(&model, request));
            let first = answers();
            assert!(
                first.iter().all(|rows| rows.len() == 20 || filter.fields.values().eq(["nobody"]))
            );
            (0..4).for_each(|_| assert_eq!(answers(), first));
        }
    }
}
