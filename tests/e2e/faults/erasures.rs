//! A client that writes secrets and erases them while the workers embed, and looks for their traces.

use std::{cell::Cell, time::Duration};

use commonplace_harness::{Client, Cluster, Reply, Request, Service, change, eventually_some};
use commonplace_passages::{ModelId, PassageKey};
use commonplace_proto::v1::{SearchMode, SearchRequest};
use serde_json::json;
use tokio::time::sleep;

use crate::meaning::stored::settled;

const QUESTION: &str = "what is the password of the safe";

pub(super) struct Erasures<'a> {
    cluster: &'a Cluster,
    tenant: Client,
    rounds: Cell<usize>,
}

fn secret(round: usize) -> String {
    format!("The vault opens with the combination {round}.")
}

/// Repeats `request` until it gets an answer other than 503.
async fn insist(request: impl Fn() -> Request) -> Reply {
    let attempt = async || {
        let request = request().with(|it| it.timeout(Duration::from_secs(3)));
        request.attempt().await.ok().filter(|reply| reply.status != 503)
    };
    eventually_some("the request is answered", attempt).await
}

impl<'a> Erasures<'a> {
    pub(super) async fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, tenant: cluster.tenant().await, rounds: Cell::new(0) }
    }

    /// Each round writes a secret, replaces or deletes it, and redacts it. The pause in between
    /// varies, so that the redaction meets a worker at every step.
    pub(super) async fn run(&self, is_stopped: impl Fn() -> bool) {
        while !is_stopped() {
            let round = self.rounds.replace(self.rounds.get() + 1);
            let (path, key) = (format!("s{round}.md"), |step| format!("{round}-{step}"));
            let source = format!("/v1/source/a/{path}");
            let text = format!("# Vault\n{}", secret(round));
            let put = || self.tenant.put(&source, text.clone()).header("if-none-match", "*");
            insist(|| put().header("idempotency-key", key("write"))).await.ok();
            sleep(Duration::from_millis(round as u64 * 7 % 100)).await;

            let replaces =
                insist(|| self.tenant.get(&source)).await.ok().header("etag").replace('"', "");
            let (operation, fields) = match round % 2 {
                0 => ("delete", json!({"replaces": replaces})),
                _ => (
                    "write",
                    json!({"replaces": replaces, "content": format!("Safe {round} is locked.")}),
                ),
            };
            let mend = change(operation, &format!("a/{path}"), fields);
            insist(|| self.tenant.transact([mend.clone()]).header("idempotency-key", key("mend")))
                .await
                .ok();
            let redact = || self.tenant.post("/v1/redact", json!({"bundle": "a", "path": path}));
            insist(|| redact().header("idempotency-key", key("redact"))).await.ok();

            self.assert_no_secret_has_a_vector().await;
            let answer = insist(|| self.tenant.post("/v1/context", json!({"q": QUESTION})))
                .await
                .ok()
                .text();
            assert!(!answer.contains("combination"), "{answer}");
        }
    }

    async fn assert_no_secret_has_a_vector(&self) {
        let sql = self.cluster.sql();
        let query = async || {
            let models =
                sqlx::query_scalar("SELECT id FROM embedding_models").fetch_all(&sql).await.ok()?;
            let key = |model, round| {
                PassageKey::of(
                    ModelId(model),
                    &self.tenant.tenant,
                    &format!("Vault\n{}", secret(round)),
                )
                .0
            };
            let rounds = 0..self.rounds.get();
            let keys = models
                .into_iter()
                .flat_map(|model| rounds.clone().map(move |round| key(model, round)));
            let count = sqlx::query_scalar::<_, i64>(
                "SELECT count(*) FROM passage_vectors WHERE key = ANY ($1)",
            );
            count.bind(keys.collect::<Vec<_>>()).fetch_one(&sql).await.ok()
        };
        assert_eq!(eventually_some("Postgres answers", query).await, 0);
    }

    /// Once nothing is pending, only current text has vectors, and every replica ranks alike.
    pub(super) async fn finish(self) {
        settled(self.cluster, &self.tenant).await;
        let mut rankings = Vec::new();
        for replica in self.cluster.replicas(Service::Search) {
            let mode = SearchMode::Hybrid.into();
            let request =
                SearchRequest { q: QUESTION.into(), k: Some(100), mode, ..Default::default() };
            let by_meaning = async || {
                let answer =
                    replica.search_client(&self.tenant.token).search(request.clone()).await.ok()?;
                Some(answer.into_inner()).filter(|it| it.retrieval.is_some_and(|it| !it.degraded))
            };
            rankings.push(eventually_some("the replica searches by meaning", by_meaning).await);
        }
        assert!(rankings[0].hits.len() > 1 && rankings[0] == rankings[1], "{rankings:#?}");
    }
}
