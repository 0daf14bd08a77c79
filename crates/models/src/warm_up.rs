//! Lets a new replica load what its peers hold before it serves, so that replacing them all makes no read wait.

use std::{sync::Arc, time::Duration};

use commonplace_runtime::{cores, log_cause};
use commonplace_store::Size;
use commonplace_types::TenantName;
use rayon::ThreadPoolBuilder;
use tokio::time::timeout;

use crate::{events::Events, model::Model, tenant_models::TenantModels};

const MAX_TENANTS_NAMED: usize = 1000;
/// A replica serves after this long, whatever it has yet to load.
const TIME_LIMIT: Duration = Duration::from_mins(2);

impl<M: Model> TenantModels<M> {
    /// Loads the large tenants that other replicas hold, as far as they fit.
    pub async fn warm_up(&self, events: &Events) {
        let load_all = async {
            let lists: Vec<Vec<(TenantName, Size)>> = events.ask_replicas().await;
            // Every replica's most recently read tenant comes before any replica's second.
            let mut ranked: Vec<_> =
                lists.into_iter().flat_map(|it| it.into_iter().enumerate()).collect();
            ranked.sort_by_key(|&(rank, _)| rank);
            if ranked.is_empty() {
                return;
            }
            // Half of the cores are left to any replica on the same machine, since no read waits for this load.
            let threads = ThreadPoolBuilder::new()
                .num_threads(cores().div_ceil(2))
                .build()
                .ok()
                .map(Arc::new);
            for (_, (tenant, size)) in ranked {
                if !self.resources.cache.has_room(M::estimate(size)) {
                    continue;
                }
                let mut guard = self.lock(&tenant).await;
                guard.threads.clone_from(&threads);
                if guard.position().is_none() {
                    let _ = guard.catch_up(size, "start").await.inspect_err(log_cause);
                }
            }
        };
        if timeout(TIME_LIMIT, load_all).await.is_err() {
            tracing::warn!("serving before all the tenants of the other replicas are loaded");
        }
    }

    /// Tells each replica that [warms up](Self::warm_up) which large tenants are held here.
    pub async fn help_warm_ups(self: Arc<Self>, events: Events) {
        let large_tenants = || {
            let mut tenants = self.resources.cache.present_tenants();
            tenants.retain(|&(_, size)| size.is_slow_to_load());
            tenants.truncate(MAX_TENANTS_NAMED);
            tenants
        };
        events.answer_replicas(large_tenants).await;
    }
}
