//! Breaks one thing at a time, and mends it.

use std::time::Duration;

use commonplace_harness::{Cluster, Dependency, Proxy, Service};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use tokio::time::sleep;

pub(super) const KINDS: usize = 3 * Service::ALL.len() + OTHERS.len();

const OTHERS: [Fault; 9] = [
    Fault::RestartPostgres,
    Fault::KillServer(Dependency::Postgres),
    Fault::KillServer(Dependency::Redis),
    Fault::KillServer(Dependency::Nats),
    Fault::FreezeNats,
    Fault::FlushRedis,
    Fault::LoseRepliesOfPostgres,
    Fault::LoseRepliesOf(Service::Commit),
    Fault::LoseRepliesOf(Service::Engram),
];

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(Service),
    Freeze(Service),
    Restart(Service),
    RestartPostgres,
    KillServer(Dependency),
    FreezeNats,
    FlushRedis,
    LoseRepliesOfPostgres,
    LoseRepliesOf(Service),
}

/// Goes through every kind of fault in a random order, again and again while `go_on` says so, and
/// waits after each until the system has `recovered`. Gives how many there were.
pub(super) async fn run(
    cluster: &Cluster,
    seed: u64,
    go_on: impl Fn(usize) -> bool,
    recovered: impl AsyncFn(),
) -> usize {
    let mut rng = StdRng::seed_from_u64(seed);
    let (mut deck, mut done) = (Vec::new(), 0);
    while go_on(done) {
        if deck.is_empty() {
            let of_service = |it| [Fault::Kill(it), Fault::Freeze(it), Fault::Restart(it)];
            deck.extend(Service::ALL.into_iter().flat_map(of_service).chain(OTHERS));
            deck.shuffle(&mut rng);
        }
        let fault = deck.remove(0);
        // Now and then long enough for gateways to give a frozen replica up.
        let longest = if rng.random_bool(0.1) { 4000 } else { 500 };
        let length = Duration::from_millis(rng.random_range(100..longest));
        println!("fault {done}: {fault:?} for {length:?}");
        inflict(cluster, fault, rng.random_range(0..2), length).await;
        recovered().await;
        done += 1;
    }
    done
}

async fn inflict(cluster: &Cluster, fault: Fault, index: usize, length: Duration) {
    match fault {
        Fault::Kill(service) => {
            cluster.replica(service, index).kill().await;
            sleep(length).await;
            cluster.replica(service, index).start().await;
        }
        Fault::Freeze(service) => {
            cluster.replica(service, index).freeze();
            sleep(length).await;
            cluster.replica(service, index).thaw();
        }
        Fault::Restart(service) => cluster.replica(service, index).restart().await,
        Fault::RestartPostgres => cluster.server(Dependency::Postgres).restart().await,
        Fault::KillServer(dependency) => {
            cluster.server(dependency).kill().await;
            sleep(length).await;
            cluster.server(dependency).start().await;
        }
        Fault::FreezeNats => {
            cluster.server(Dependency::Nats).freeze();
            sleep(length).await;
            cluster.server(Dependency::Nats).thaw();
        }
        Fault::FlushRedis => {
            let redis = redis::Client::open(cluster.url_of(Dependency::Redis)).unwrap();
            let mut redis = redis.get_multiplexed_async_connection().await.unwrap();
            redis::pipe()
                .cmd("FLUSHALL")
                .cmd("SCRIPT")
                .arg("FLUSH")
                .exec_async(&mut redis)
                .await
                .unwrap();
        }
        Fault::LoseRepliesOfPostgres => {
            lose_replies(&[cluster.proxy(Dependency::Postgres)], length).await
        }
        Fault::LoseRepliesOf(service) => {
            lose_replies(&[0, 1].map(|index| cluster.replica_proxy(service, index)), length).await;
        }
    }
}

/// Lets requests take effect, then cuts the connections before they are answered.
async fn lose_replies(links: &[&Proxy], length: Duration) {
    links.iter().for_each(|link| link.stall_replies());
    sleep(length / 2).await;
    links.iter().for_each(|link| link.cut());
    sleep(length / 2).await;
    links.iter().for_each(|link| link.restore());
}
