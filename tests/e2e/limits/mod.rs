//! Rate limits across gateways. Buckets refill as a test runs, so counts allow for the time taken.

mod outage;
mod public;
mod tenants;

use std::time::Instant;

use commonplace_harness::{Builder, Client, Cluster, Dependency, Request, Service, eventually};
use futures_util::future::join_all;
use serde_json::json;

use crate::engrams::{refused, sees, start_board};

/// Two gateways that take the test for their proxy, and that a slow machine does not part from Redis.
fn two_gateways() -> Builder {
    Cluster::builder()
        .replicas(Service::Gateway, 2)
        .env("COMMONPLACE_TRUSTED_PROXIES", "127.0.0.0/8")
        .env("COMMONPLACE_REDIS_TIMEOUT_MS", 60_000)
}

fn gateways(cluster: &Cluster) -> [Client; 2] {
    [0, 1].map(|index| Client::new(cluster.replica(Service::Gateway, index).url()))
}

fn write(client: &Client, source: &str) -> Request {
    client.post("/v1/engrams", json!({"content": "glaze"})).header("x-forwarded-for", source)
}

/// Sends all at once, and counts those that the limits let through.
async fn admitted(requests: impl IntoIterator<Item = Request>) -> u64 {
    let replies = join_all(requests.into_iter().map(Request::into_future)).await;
    assert!(replies.iter().all(|reply| reply.status < 500), "{replies:?}");
    replies.iter().filter(|reply| reply.status != 429).count() as u64
}

#[track_caller]
fn assert_allowance(admitted: u64, per_minute: u64, since: Instant) {
    let refilled = (since.elapsed().as_secs_f64() * per_minute as f64 / 60.0) as u64;
    assert!((per_minute..=per_minute + refilled).contains(&admitted), "{admitted} of {per_minute}");
}

fn redis<T: redis::FromRedisValue>(cluster: &Cluster, command: &[&str]) -> T {
    let client = redis::Client::open(cluster.url_of(Dependency::Redis)).unwrap();
    redis::cmd(command[0]).arg(&command[1..]).query(&mut client.get_connection().unwrap()).unwrap()
}

/// How often Redis has run `command`.
fn calls_of(cluster: &Cluster, command: &str) -> u64 {
    let statistics: String = redis(cluster, &["INFO", "commandstats"]);
    let calls = statistics.split_once(&format!("cmdstat_{command}:calls="));
    calls.map_or(0, |(_, rest)| rest.split(',').next().unwrap().parse().unwrap())
}
