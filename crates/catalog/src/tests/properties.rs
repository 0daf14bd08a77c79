use std::collections::{BTreeMap, BTreeSet};

use commonplace_types::Address;
use rand::RngExt;

use super::{Texts, cold, day, put, random::Random, targets};
use crate::{Catalog, Change, Concept, Slot};

/// All that a catalog can be asked, slots apart.
fn observe(catalog: &Catalog) -> Vec<String> {
    let mut seen = vec![
        catalog.manifest("t", None, day(5)),
        format!("{:?}", [catalog.digest(), catalog.snapshot(day(3)), catalog.snapshot(day(7))]),
        format!("{:?}", catalog.diagnostics(&[], usize::MAX)),
        format!(
            "{:?}",
            (catalog.len(), catalog.concepts(), catalog.bytes(), catalog.diagnostic_count())
        ),
    ];
    for (at, slot) in slots(catalog) {
        let backlinks = catalog.concept(slot).map(Concept::backlinks).unwrap_or_default();
        let backlinks: Vec<_> = backlinks.into_iter().map(Concept::id).collect();
        seen.push(format!("{at} {:?} {:?} {backlinks:?}", catalog.id(&at), targets(catalog, &at)));
        let Some(concept) = catalog.concept(slot) else { continue };
        let same = concept.compiled().fact().map(|fact| catalog.notes_saying(fact));
        for related in [concept.current_successors(), same.unwrap_or_default()] {
            seen.push(related.into_iter().map(Concept::id).collect::<Vec<_>>().join(" "));
        }
    }
    seen
}

fn slots(catalog: &Catalog) -> BTreeMap<Address, Slot> {
    let addresses = catalog.documents().map(|document| document.address());
    addresses.map(|at| (at.clone(), catalog.slot(at).unwrap())).collect()
}

/// The changes that lead from one state to another.
fn restore(from: &Texts, to: &Texts) -> Vec<Change> {
    let differing = to.iter().filter(|&(at, text)| from.get(at) != Some(text));
    let gone = from.keys().filter(|at| !to.contains_key(at)).cloned();
    differing.map(|(at, text)| put(at.as_str(), text)).chain(gone.map(Change::Remove)).collect()
}

/// Runs random commits and restores. After each, `check` gets every state so far.
fn for_each_commit(seeds: u64, check: impl Fn(&mut Catalog, &[Texts], &mut Random)) {
    for seed in 0..seeds {
        let mut random = Random::new(seed);
        let (mut catalog, mut states) = (Catalog::default(), vec![Texts::new()]);
        for step in 1..40 {
            let mut texts = states[step - 1].clone();
            let changes = if random.0.random_bool(0.08) {
                texts = states[random.0.random_range(0..step)].clone();
                restore(&states[step - 1], &texts)
            } else {
                random.batch(&mut texts)
            };
            catalog.apply(changes);
            states.push(texts);
            check(&mut catalog, &states, &mut random);
        }
    }
}

fn rows(text: &str) -> BTreeMap<&str, &str> {
    text.lines().map(|row| (row.split('\t').next().unwrap(), row)).collect()
}

#[test]
fn incremental_equals_cold() {
    for_each_commit(25, |catalog, states, _| {
        assert_eq!(observe(catalog), observe(&cold(states.last().unwrap())));
        assert_eq!(catalog.diagnostics(&[], usize::MAX).len(), catalog.diagnostic_count());
    });
}

#[test]
fn ids_are_unique_and_lead_to_their_concept() {
    for_each_commit(10, |catalog, _, _| {
        let concepts = slots(catalog).into_values().filter_map(|slot| catalog.concept(slot));
        let mut ids = BTreeSet::new();
        for concept in concepts {
            assert!(ids.insert(concept.id()));
            assert_eq!(catalog.find(concept.id()).unwrap().address(), concept.address());
        }
        assert_eq!(ids.len(), catalog.concepts());
    });
}

#[test]
fn navigation_files_change_the_snapshot_but_not_the_manifest() {
    for_each_commit(10, |catalog, _, _| {
        let navigation = catalog.documents().filter(|document| !document.is_concept());
        let mut without = catalog.clone();
        without
            .apply(navigation.map(|document| Change::Remove(document.address().clone())).collect());
        assert_eq!(without.manifest("t", None, day(5)), catalog.manifest("t", None, day(5)));
        let is_same = without.snapshot(day(5)) == catalog.snapshot(day(5));
        assert_eq!(is_same, without.len() == catalog.len());
    });
}

#[test]
fn undoing_restores_everything_slots_included() {
    for_each_commit(10, |catalog, states, random| {
        let before = (observe(catalog), slots(catalog));
        let undo = catalog.apply(random.batch(&mut states.last().unwrap().clone()));
        catalog.apply(undo);
        assert_eq!((observe(catalog), slots(catalog)), before);
    });
}

#[test]
fn an_old_manifest_plus_its_delta_is_the_new_one() {
    for_each_commit(15, |catalog, states, random| {
        let past = &states[states.len().saturating_sub(random.0.random_range(1..6))];
        let [then, now] = [(); 2].map(|()| day(random.0.random_range(1..10)));
        let bundle = random.0.random_bool(0.3).then_some("a b");
        let earlier = cold(past);
        let (old, new) = (earlier.manifest("t", bundle, then), catalog.manifest("t", bundle, now));
        assert!(old == new || earlier.snapshot(then) != catalog.snapshot(now));

        let before = slots(catalog);
        let delta = catalog.delta(restore(states.last().unwrap(), past), then, now, bundle);
        assert_eq!((slots(catalog), &catalog.manifest("t", bundle, now)), (before, &new));

        let [mut patched, expected] =
            [&old, &new].map(|text| rows(text.splitn(4, '\n').last().unwrap()));
        for id in &delta.removed {
            assert!(patched.remove(id.as_str()).is_some() && !expected.contains_key(id.as_str()));
        }
        for (id, row) in rows(&delta.rows) {
            assert_ne!(patched.insert(id, row), Some(row), "an unchanged row is in the delta");
        }
        assert_eq!(patched, expected);
    });
}
