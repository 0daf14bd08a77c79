//! Whether this process can do its work, which its gRPC health reports.

use std::sync::LazyLock;

use tokio::sync::watch;

use crate::metrics::METRICS;

/// It starts as true, since a service listens only once the database has answered it.
static HAS_PRIMARY: LazyLock<watch::Sender<bool>> = LazyLock::new(|| watch::Sender::new(true));

/// Records whether a Postgres primary answers, in both the metric and the health status.
pub fn report_primary(answers: bool) {
    METRICS.set_dependency_up("postgres", answers);
    HAS_PRIMARY.send_if_modified(|known| std::mem::replace(known, answers) != answers);
}

pub(crate) fn has_primary() -> watch::Receiver<bool> {
    HAS_PRIMARY.subscribe()
}
