use commonplace_catalog::Catalog;
use commonplace_store::Size;
use commonplace_types::Reason;

use super::*;

const MIB: u64 = 1 << 20;

fn present(tenant: &str) -> Key {
    Key::present(tenant.parse().unwrap())
}

fn past(tenant: &str, seq: i64) -> Key {
    let past = PastKey { revision: RevisionId::new([1; 32], seq), redaction: None };
    Key { past: Some(past), ..present(tenant) }
}

fn position(incarnation: i64) -> LogPosition {
    LogPosition { incarnation: Some(incarnation), ..LogPosition::ABSENT }
}

/// A cache of `budget` MiB that holds `keys`, at 1 MiB each, the first being the least recently read.
fn cache(budget: u64, keys: &[Key]) -> TenantCache<Catalog> {
    let cache = TenantCache::new(budget * MIB);
    let start = Instant::now();
    for (age, key) in (1..).zip(keys.iter().rev()) {
        cache.record(key, MIB, position(1));
        cache.table.lock().entry(key).last_read = start - std::time::Duration::from_millis(age);
    }
    cache
}

fn holds<const N: usize>(cache: &TenantCache<Catalog>, keys: &[Key; N]) -> [bool; N] {
    keys.each_ref().map(|key| cache.table.lock().models.contains_key(key))
}

#[tokio::test]
async fn the_least_recently_read_idle_model_makes_room() {
    let keys = ["a", "b", "c"].map(present);
    let cache = cache(3, &keys);
    let _in_use = Arc::clone(&cache.table.lock().entry(&keys[0]).state);
    let _loading = cache.get(&present("d"));
    cache.reserve(&present("d"), MIB).unwrap();
    assert_eq!(holds(&cache, &keys), [true, false, true]);
}

#[tokio::test]
async fn a_model_that_cannot_fit_is_refused_and_evicts_nothing() {
    let keys = ["a", "b"].map(present);
    let cache = cache(3, &keys);
    let _loading = cache.get(&present("large"));
    assert_eq!(cache.reserve(&present("large"), 4 * MIB).unwrap_err().reason(), Reason::Overloaded);
    assert_eq!(holds(&cache, &keys), [true, true]);
}

#[tokio::test]
async fn the_past_takes_at_most_half_of_the_budget() {
    let keys = [present("a"), past("a", 1), past("a", 2)];
    let cache = cache(4, &keys);
    let _loading = cache.get(&past("a", 3));
    cache.reserve(&past("a", 3), MIB).unwrap();
    assert_eq!(holds(&cache, &keys), [true, false, true]);
}

#[tokio::test]
async fn a_redaction_drops_the_past_of_its_tenant_alone() {
    let keys = [present("a"), past("a", 1), past("b", 1)];
    let cache = cache(9, &keys);
    cache.record(&keys[0], MIB, position(1));
    assert_eq!(holds(&cache, &keys), [true; 3]);
    let redaction = Some(RevisionId::new([2; 32], 2));
    cache.record(&keys[0], MIB, LogPosition { redaction, ..position(1) });
    assert_eq!(holds(&cache, &keys), [true, false, true]);
}

#[tokio::test]
async fn a_deleted_tenants_model_goes_unless_it_is_in_use_or_was_loaded_anew() {
    let keys = ["gone", "in-use", "reborn"].map(present);
    let cache = cache(9, &keys);
    let deleted = cache.incarnations();
    let _in_use = cache.get(&keys[1]);
    cache.record(&keys[2], MIB, position(2));
    cache.remove_idle(deleted);
    assert_eq!(holds(&cache, &keys), [false, true, true]);
    assert_eq!(cache.table.lock().weight, 2 * MIB);
}

#[tokio::test]
async fn events_start_one_refresh_at_a_time_and_load_a_new_tenant_only_into_spare_memory() {
    let starts_refresh = |cache: &TenantCache<Catalog>, tenant, seq| {
        let (key, revision) = (present(tenant), RevisionId::new([1; 32], seq));
        let (tenant, size) = (key.tenant.clone(), Size::default());
        cache.note_event(&key, CommitEvent { tenant, revision, size, traceparent: None }).is_some()
    };
    let (tight, spacious) = (cache(2, &[present("a")]), cache(9, &[present("a")]));
    assert!(!starts_refresh(&tight, "new", 1) && starts_refresh(&spacious, "new", 1));
    assert!(starts_refresh(&tight, "a", 1) && !starts_refresh(&tight, "a", 2));
    assert_eq!(tight.take_event(&present("a")).unwrap().0.revision.seq(), 2);
    assert!(starts_refresh(&tight, "a", 3));
}

#[tokio::test]
async fn among_many_small_models_one_eviction_makes_room_for_several() {
    let keys: Vec<_> = (0..640).map(|number| present(&format!("t{number}"))).collect();
    let cache = cache(640, &keys);
    let _loading = cache.get(&present("new"));
    cache.reserve(&present("new"), MIB).unwrap();
    assert_eq!(holds(&cache, &[keys[10].clone(), keys[11].clone()]), [false, true]);
}
