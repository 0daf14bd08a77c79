use commonplace_catalog::Change;
use commonplace_models::Model;
use commonplace_store::revision_id;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

/// A change to one of a few documents that link to each other. Many fail their precondition.
fn random_change(rng: &mut StdRng, documents: &BTreeMap<String, String>) -> v1::Change {
    let mut place =
        || format!("{}/{}.md", ["a", "b"][rng.random_range(0..2)], rng.random_range(0..4));
    let (at, other) = (place(), place());
    let current = documents.get(&at).map_or("", String::as_str);
    let link = format!("[link](../{other}) {}", rng.random::<u8>());
    match rng.random_range(0..6) {
        0 | 1 => write(&at, &link),
        2 => replacing(current, write(&at, &link)),
        3 => append(&at, &link),
        4 => replacing(current, move_to(&at, &other)),
        _ => replacing(current, change(&at, Operation::Delete(v1::Delete {}))),
    }
}

#[test]
fn a_batch_stores_what_its_writes_would_one_by_one_and_leaves_the_catalog_as_a_cold_build() {
    for seed in 0..40 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut batched, mut single) = (Tenant::with(&[]), Tenant::with(&[]));
        for _ in 0..8 {
            let documents = batched.documents();
            let mut writes = Vec::new();
            for _ in 0..5 {
                let caller = caller(rng.random_ratio(1, 4).then_some("a"));
                let changes = (0..rng.random_range(1..3)).map(|_| random_change(rng, &documents));
                writes.extend(Write::transact(caller, request(changes)));
            }
            let seen = |answer: Result<Outcome>| answer.map_err(|error| error.to_string());
            let together: Vec<_> = batched.batch(&writes).into_iter().map(seen).collect();
            let alone = writes.chunks(1).flat_map(|write| single.batch(write)).map(seen);
            assert_eq!(together, alone.collect::<Vec<_>>(), "seed {seed}");
        }

        let mut cold = Catalog::default();
        let put = |(at, text): (&String, &String)| {
            Change::Put(Catalog::prepare(address(at), hash(text), text))
        };
        cold.apply(batched.documents().iter().map(put).collect());
        assert_eq!(batched.catalog.digest(), cold.digest(), "seed {seed}");
        let mut parent = Tenant::with(&[]).head.revision;
        for it in &batched.stored.revisions {
            parent =
                revision_id(parent, it.created, &it.author, it.message.as_deref(), &it.changes);
        }
        assert_eq!((parent, parent.seq() > 0), (batched.head.revision, true), "seed {seed}");
    }
}
