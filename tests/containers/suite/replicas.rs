//! Replicas that come, go and are cut off, while a tenant keeps writing and searching.

use crate::{
    caller::Caller,
    engine::{eventually, run},
    hosts::{Host, Network},
};

async fn reads_served(host: &Host) -> usize {
    String::from_utf8(host.stderr_to_vec().await.unwrap())
        .unwrap()
        .matches("SearchService/")
        .count()
}

/// Keeps working until the gateway has sent `host` a read that it had not sent before.
async fn await_use(caller: &Caller, host: &Host) {
    let before = reads_served(host).await;
    eventually("the replica is used", async || {
        caller.write_and_find().await;
        reads_served(host).await > before
    })
    .await;
}

async fn stop(host: &Host) {
    host.stop_with_timeout(Some(60)).await.unwrap();
    assert_eq!(host.exit_code().await.unwrap(), Some(0));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_fails_or_is_stale_as_replicas_come_go_and_are_cut_off() {
    let network = Network::start().await;
    let (gateway, _commit, _engram, first) = tokio::join!(
        network.add("gateway"),
        network.add("commit"),
        network.add("engram"),
        network.add("search"),
    );
    let token = run(&mut network.command(&["token", "create", "--tenant=acme", "--scope=write"]));
    let port = gateway.get_host_port_ipv4(7777).await.unwrap();
    let caller = Caller::new(format!("http://127.0.0.1:{port}"), &token);
    eventually("the gateway serves", async || caller.is_served().await).await;
    await_use(&caller, &first).await;

    let second = network.add("search").await;
    await_use(&caller, &second).await;
    let keep_working = async || {
        for _ in 0..30 {
            caller.write_and_find().await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    tokio::join!(stop(&first), keep_working());

    let third = network.add("search").await;
    await_use(&caller, &third).await;
    network.cut_off(&second);
    keep_working().await;

    // It has missed those commits and their events, and ends up as the only replica.
    network.reconnect(&second, "search");
    await_use(&caller, &second).await;
    stop(&third).await;
    caller.write_and_find().await;
}
