//! Search by meaning, with the real model.

mod fresh;
mod interfaces;
mod models;
mod outage;
mod ranking;
pub(crate) mod stored;

use commonplace_harness::{Client, Cluster, Reply, Scratch, Service, create};
use serde_json::json;
use tokio::sync::OnceCell;

/// Notes as their address, their text, and a question that has none of their words.
const NOTES: [(&str, &str, &str); 5] = [
    (
        "ops/refunds.md",
        "A ride is refunded in full if the bicycle was faulty.",
        "can I get my money back",
    ),
    (
        "ops/holiday.md",
        "Staff receive twenty-five days of annual leave.",
        "how much vacation do employees have",
    ),
    ("dev/images.md", "Drag an image into the editor to embed it.", "insert a picture"),
    (
        "dev/crash.md",
        "The server crashed because it ran out of RAM.",
        "process died from memory exhaustion",
    ),
    ("home/pet.md", "Our dog must see the vet about his sore paw.", "which animal needs a doctor"),
];

/// A cluster with an embed replica, for tests that keep to tenants of their own and break nothing.
pub(crate) async fn shared() -> &'static Cluster {
    static SHARED: OnceCell<Cluster> = OnceCell::const_new();
    SHARED.get_or_init(|| Cluster::builder().with_embed().start()).await
}

/// A new tenant that holds [`NOTES`], with their vectors.
async fn tenant_with_notes(cluster: &Cluster) -> Client {
    let tenant = cluster.tenant().await;
    tenant.transact(NOTES.map(|(address, text, _)| create(address, text))).await.ok();
    tenant.embedded().await;
    tenant
}

/// The ids in the JSON answer of a search or a context, best first.
fn ids(answer: &Reply) -> Vec<String> {
    let body = answer.json();
    let found = body["hits"].as_array().or(body["passages"].as_array()).unwrap();
    found.iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

async fn context(tenant: &Client, q: &str) -> Reply {
    tenant.post("/v1/context", json!({"q": q})).await.ok()
}

/// A paragraph that is long enough to be a passage by itself, and is about nothing in [`NOTES`].
fn filler(number: usize) -> String {
    format!("Sediment core {number} shows layers of silt and clay. ")
        + &"The strata are undisturbed. ".repeat(6)
}

/// A bundle of `count` documents, each with the given number of passages.
fn folder_of_filler(count: usize, passages: usize) -> Scratch {
    let folder = Scratch::default();
    std::fs::create_dir(folder.path().join("cores")).unwrap();
    for number in 0..count {
        let text: Vec<_> = (0..passages).map(|it| filler(number * passages + it)).collect();
        std::fs::write(folder.path().join(format!("cores/c{number}.md")), text.join("\n\n"))
            .unwrap();
    }
    folder
}

/// How many passages the embed replicas have given their model since they started.
async fn passages_embedded(cluster: &Cluster) -> usize {
    let mut count = 0.0;
    for replica in cluster.replicas(Service::Embed) {
        for lane in ["edits", "bulk"] {
            count += replica.metric("commonplace_embedded_texts_total", &[lane]).await;
        }
    }
    count as usize
}
