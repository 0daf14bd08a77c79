use std::{collections::BTreeSet, future::ready};

use parking_lot::Mutex;
use tonic::transport::Endpoint;

use super::*;

struct Idle;

impl Client for Idle {
    const NAME: &'static str = "idle";
    const SERVICE: &'static str = "";
    type Settings = ();

    fn new(_: &Arc<Connection>, (): &()) -> Self {
        Self
    }
}

/// Serving replicas that differ by port. Their channels are never used, so they never connect.
fn pool(ports: impl IntoIterator<Item = u16>) -> Pool<Idle> {
    let replica = |port| {
        let connection =
            Arc::new(Connection::new(Endpoint::from_static("http://unused").connect_lazy()));
        connection.set_health(Health::Serving);
        Arc::new(Replica { connection, client: Idle, address: ([127, 0, 0, 1], port).into() })
    };
    Pool { replicas: RwLock::new(ports.into_iter().map(replica).collect()) }
}

fn affinity(pool: &Pool<Idle>, key: u64, spread: usize) -> u16 {
    pool.pick(Affinity::Tenant { key, spread }).unwrap().address.port()
}

#[tokio::test]
async fn a_new_replica_takes_its_share_of_tenants_and_no_other_tenant_moves() {
    let (four, five) = (pool(1..=4), pool((1..=5).rev()));
    let moved: Vec<_> =
        (0..1000).filter(|&key| affinity(&four, key, 1) != affinity(&five, key, 1)).collect();
    assert!(moved.iter().all(|&key| affinity(&five, key, 1) == 5));
    assert!((150..250).contains(&moved.len()), "{} moved", moved.len());
}

#[tokio::test]
async fn a_tenant_spreads_over_its_few_replicas_and_leaves_one_that_is_away() {
    let pool = pool(1..=8);
    let used = || (0..200).map(|_| affinity(&pool, 7, 2)).collect::<BTreeSet<_>>();
    let before = used();
    pool.pick(Affinity::Tenant { key: 7, spread: 1 }).unwrap().connection.set_health(Health::Away);
    let after = used();
    assert_eq!((before.len(), after.len(), before.intersection(&after).count()), (2, 2, 1));
}

#[tokio::test]
async fn only_what_is_safe_is_tried_again_and_a_doubt_is_never_forgotten() {
    use Effect::{KeyedWrite, Read, Write};
    use Reason::{
        Conflict, Forbidden, IndeterminateCommit as Doubt, Internal, Overloaded, Unauthenticated,
        Unavailable as Away,
    };

    // The failures that replicas give in turn, after which they succeed; the outcome; the attempts.
    let cases: [(_, &[Reason], _, _); 14] = [
        (Read, &[Away, Away], None, 3),
        (Read, &[Away, Away, Away], Some(Away), 3),
        (Read, &[Overloaded], Some(Overloaded), 1),
        (Write, &[Away], None, 2),
        (Write, &[Conflict], Some(Conflict), 1),
        (Write, &[Away, Doubt], Some(Doubt), 2),
        (KeyedWrite, &[Doubt], None, 2),
        (KeyedWrite, &[Doubt, Away, Away], Some(Doubt), 3),
        (KeyedWrite, &[Doubt, Overloaded], Some(Doubt), 2),
        (KeyedWrite, &[Doubt, Unauthenticated], Some(Doubt), 2),
        (KeyedWrite, &[Doubt, Forbidden], Some(Doubt), 2),
        (KeyedWrite, &[Doubt, Away, Internal], Some(Doubt), 3),
        (KeyedWrite, &[Doubt, Conflict], Some(Conflict), 2),
        (KeyedWrite, &[Away, Forbidden], Some(Forbidden), 2),
    ];
    for (effect, failures, outcome, attempts) in cases {
        let tried = Mutex::new(BTreeSet::new());
        let attempt = |replica: Arc<Replica<Idle>>| {
            let mut tried = tried.lock();
            assert!(tried.insert(replica.address), "a replica was tried twice");
            ready(failures.get(tried.len() - 1).map_or(Ok(()), |&it| Err(Error::new(it, ""))))
        };
        let result = pool(1..=5).call(Affinity::Any, effect, attempt).await;
        let seen = (result.err().map(|error| error.reason()), tried.lock().len());
        assert_eq!(seen, (outcome, attempts), "{effect:?} after {failures:?}");
    }
}
