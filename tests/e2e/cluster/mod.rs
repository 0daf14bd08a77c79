//! What holds across replicas, restarts, restores and shortage.

mod backup;
mod cold;
mod costs;
mod isolation;
mod memory;
mod replicas;
mod rolling;

use commonplace_harness::{Client, Cluster, Replica, Service};

/// Two gateways that share only their servers: each has one commit and one search replica.
pub(crate) struct Sides {
    gateways: [Replica; 2],
    pub(crate) cluster: Cluster,
}

impl Sides {
    pub(crate) async fn start() -> Self {
        let services = [Service::Commit, Service::Search];
        let cluster =
            Cluster::builder().only(&services).replicas(services[0], 2).replicas(services[1], 2);
        let cluster = cluster.start().await;
        let gateways = [0, 1].map(|side| {
            let gateway = cluster.extra(Service::Gateway);
            gateway.set_env("COMMONPLACE_COMMIT_URL", cluster.replica(Service::Commit, side).url());
            gateway.set_env("COMMONPLACE_SEARCH_URL", cluster.replica(Service::Search, side).url());
            gateway
        });
        tokio::join!(gateways[0].start(), gateways[1].start());
        Self { gateways, cluster }
    }

    /// The admin of a new tenant, on each side.
    pub(crate) async fn tenant(&self) -> [Client; 2] {
        let tenant = self.cluster.tenant().await;
        self.gateways.each_ref().map(|gateway| tenant.at(gateway.url()))
    }
}
