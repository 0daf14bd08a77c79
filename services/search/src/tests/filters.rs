//! Filters by field, time and author, and lists.

use commonplace_proto::v1::Filter;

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
