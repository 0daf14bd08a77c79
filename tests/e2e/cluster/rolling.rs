use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use commonplace_harness::{Client, Cluster, Service, Signal, create, eventually};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

const WORKERS: usize = 6;

/// No request is retried here, and no write has an idempotency key.
#[tokio::test]
async fn a_rolling_restart_of_every_service_under_load_fails_no_request() {
    let builder =
        Service::ALL.iter().fold(Cluster::builder(), |it, service| it.replicas(*service, 2));
    let cluster = builder.env_for(Service::Gateway, "COMMONPLACE_DRAIN_SECONDS", 2).start().await;
    let tenant = cluster.tenant().await;
    let gateways: Vec<_> =
        cluster.replicas(Service::Gateway).map(|it| tenant.at(it.url())).collect();
    // What a load balancer would know from its readiness probes.
    let ready = RefCell::new(vec![0, 1]);
    let (done, rounds) = (Cell::new(false), Cell::new(0));

    let work = async |worker: usize| {
        let pick = || -> &Client {
            let ready = ready.borrow();
            &gateways[ready[worker % ready.len()]]
        };
        while !done.get() {
            let word = format!("w{}x", rounds.replace(rounds.get() + 1));
            pick().transact([create(&format!("b/{word}.md"), &word)]).await.ok();
            assert_eq!(pick().hits(&word).await, [word.as_str()]);
            let engram = pick().post("/v1/engrams", json!({"content": word})).await.expect(201);
            pick().get(&engram.header("location")).await.ok();
        }
    };
    let roll = async {
        for service in Service::ALL {
            for (index, replica) in cluster.replicas(service).enumerate() {
                replica.signal(Signal::TERM);
                let readiness = async || gateways[index].get("/readyz").await.status;
                if service == Service::Gateway {
                    eventually("readiness fails", async || readiness().await == 503).await;
                    *ready.borrow_mut() = vec![1 - index];
                }
                assert!(replica.exited().await.success());
                replica.start().await;
                eventually("the gateway is ready", async || readiness().await == 200).await;
                *ready.borrow_mut() = vec![0, 1];
                let target = rounds.get() + 2 * WORKERS;
                while rounds.get() < target {
                    sleep(Duration::from_millis(10)).await;
                }
            }
        }
        done.set(true);
    };
    tokio::join!(join_all((0..WORKERS).map(work)), roll);
    assert_eq!(tenant.get("/v1/snapshot").await.json()["concepts"], rounds.get());
}
