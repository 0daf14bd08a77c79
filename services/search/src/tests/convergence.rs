//! A model that got to its documents by any road answers as one that was loaded with them.

use std::collections::BTreeMap;

use commonplace_proto::v1::{
    Filter, GetConceptsRequest, GetManifestRequest, GetOutlinesRequest, GrepRequest,
};
use rand::prelude::*;

use super::*;

const NAMES: [&str; 7] = ["kiln", "Kiln", "wet clay", "café", "cafe\u{301}", "index", "log"];
const WORDS: [&str; 8] = ["kiln", "kilns", "wheel", "the", "glaze_id", "窑炉", "café", "4.12"];

type Documents = BTreeMap<String, String>;

fn pick<'a>(rng: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices.choose(rng).unwrap()
}

fn address(rng: &mut StdRng) -> String {
    format!("{}/{}{}.md", pick(rng, &["a", "b"]), pick(rng, &["", "x/", "y/x/"]), pick(rng, &NAMES))
}

fn text(rng: &mut StdRng) -> String {
    let fields = [
        "type: Note",
        "title: Kiln",
        "tags: [clay, fire]",
        "tags: clay",
        "status: draft",
        "stale_after: 2020-01-01",
        "aliases: wheel",
        "see: '[[kiln]]'",
        "bad: [",
        "owner: lee",
        "owner: [Kim, Lee]",
        "supersedes: kiln",
        "superseded_by: x/wet clay",
    ];
    let mut text = String::new();
    if rng.random_bool(0.7) {
        text = format!("---\n{}\n{}\n---\n", pick(rng, &fields), pick(rng, &fields));
    }
    for _ in 0..rng.random_range(0..12) {
        let name = pick(rng, &NAMES);
        text += &match rng.random_range(0..12) {
            0 => format!("\n- [[{name}#top|x]]\n"),
            1 => format!("\n- [x](<{}{name}.md>)\n", pick(rng, &["", "/", "../", "x/", "../b/"])),
            2 => format!("[x][r]\n\n[r]: <{name}>\n"),
            3 => format!("\n## {}\n", pick(rng, &["wheel", "2024-01-01"])),
            4 => "\n\nfiller ".repeat(rng.random_range(1..300)),
            _ => format!("{} ", pick(rng, &WORDS)),
        };
    }
    text
}

fn assert_alike<R: Read<Answer: PartialEq + std::fmt::Debug>>(
    models: [&SearchModel; 2],
    request: &R,
) {
    let [warm, cold] = models.map(|model| read(model, request).map_err(|error| error.reason()));
    assert_eq!(warm, cold);
}

fn compare(models: [&SearchModel; 2], documents: &Documents, rng: &mut StdRng) {
    let ids: Vec<String> = documents.keys().cloned().collect();
    assert_alike(models, &GetOutlinesRequest { ids: ids.clone(), ..Default::default() });
    assert_alike(models, &GetConceptsRequest { ids, ..Default::default() });
    let some = |text: &str| Some(text.to_owned());
    let filters = [
        Filter::default(),
        Filter { kind: some("note"), ..Filter::default() },
        Filter { tags: vec!["clay".into()], ..Filter::default() },
        Filter {
            status: some(pick(rng, &["stale", "draft", "superseded", "-"])),
            ..Filter::default()
        },
        Filter { path: some("x/"), ..Filter::default() },
        Filter { fields: [("owner".into(), "lee".into())].into(), ..Filter::default() },
        Filter { since: some("4d"), author: some("editor"), ..Filter::default() },
    ];
    for filter in filters.map(Some) {
        let bundle = rng.random_bool(0.3).then(|| "a".to_owned());
        let q = if rng.random() {
            pick(rng, &NAMES).into()
        } else {
            format!("{} {}", pick(rng, &WORDS), pick(rng, &WORDS))
        };
        assert_alike(models, &SearchRequest { filter: filter.clone(), ..query("") });
        let pattern = pick(rng, &WORDS).into();
        assert_alike(
            models,
            &GrepRequest { pattern, filter: filter.clone(), ..Default::default() },
        );
        let k = Some(rng.random_range(1..10));
        assert_alike(models, &GetManifestRequest { bundle: bundle.clone(), ..Default::default() });
        assert_alike(
            models,
            &SearchRequest { k, bundle: bundle.clone(), filter: filter.clone(), ..query(&q) },
        );
        assert_alike(
            models,
            &GetContextRequest { q, bundle, filter, budget: Some(600), ..Default::default() },
        );
    }
}

#[test]
fn an_updated_library_answers_as_a_cold_one() {
    for seed in 0..4 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut warm = SearchModel::default();
        let mut history = vec![Documents::new()];
        for _ in 0..40 {
            let before = history.last().unwrap();
            let restores = rng.random_bool(0.15);
            let mut after = if restores { history.choose(rng).unwrap() } else { before }.clone();
            for _ in 0..if restores { 0 } else { rng.random_range(1..8) } {
                if rng.random_bool(0.3) {
                    after.remove(&address(rng));
                } else {
                    after.insert(address(rng), text(rng));
                }
            }
            let added = after.keys().filter(|address| !before.contains_key(*address));
            let changed = before
                .keys()
                .chain(added)
                .filter(|&address| before.get(address) != after.get(address));
            let mut updates: Vec<_> = changed
                .map(|address| update(address, after.get(address).map(String::as_str)))
                .collect();
            updates.shuffle(rng);
            // A restore stands for a read of the past too, which rewinds a copy.
            warm = if restores { warm.clone() } else { warm };
            warm.apply(updates);

            let all: Vec<_> =
                after.iter().map(|(address, text)| (address.as_str(), text.as_str())).collect();
            compare([&warm, &model(&all)], &after, rng);
            history.push(after);
        }
    }
}
