//! Short ways to change and read a tenant, for tests whose subject is something else.

use serde_json::{Value, json};

use crate::{Client, Request, eventually};

/// A change of a transaction to the document `bundle/path`, with `fields` added.
pub fn change(operation: &str, document: &str, mut fields: Value) -> Value {
    let (bundle, path) = document.split_once('/').expect("the document has a bundle");
    fields["operation"] = operation.into();
    fields["bundle"] = bundle.into();
    fields["path"] = path.into();
    fields
}

/// A change that creates the document `bundle/path`.
pub fn create(document: &str, text: &str) -> Value {
    change("write", document, json!({"content": text}))
}

/// A list of documents, hits or passages without their `updated` and `author`, which each must have.
pub fn without_stamps(mut items: Value) -> Value {
    for item in items.as_array_mut().expect("it is a list") {
        let fields = item.as_object_mut().expect("it holds objects");
        assert!(["updated", "author"].iter().all(|key| fields.remove(*key).is_some()), "{item}");
    }
    items
}

impl Client {
    /// A transaction of `changes`.
    pub fn transact(&self, changes: impl IntoIterator<Item = Value>) -> Request {
        self.post("/v1/transact", json!({"changes": Value::from_iter(changes)}))
    }

    /// The source of the document `bundle/path`.
    pub async fn read(&self, document: &str) -> String {
        self.get(&format!("/v1/source/{document}")).await.ok().text()
    }

    /// The hash of the document `bundle/path`.
    pub async fn hash(&self, document: &str) -> String {
        let etag = self.get(&format!("/v1/source/{document}")).await.ok().header("etag");
        etag.trim_matches('"').into()
    }

    /// Deletes the document `bundle/path`, whatever it holds.
    pub async fn remove(&self, document: &str) {
        let delete = change("delete", document, json!({"replaces": self.hash(document).await}));
        self.transact([delete]).await.ok();
    }

    /// The head's revision.
    pub async fn revision(&self) -> String {
        self.get("/v1/history?limit=1").await.ok().header("x-revision")
    }

    /// The whole history, oldest first.
    pub async fn history(&self) -> Vec<Value> {
        let (mut revisions, mut query) = (Vec::new(), Some(String::new()));
        while let Some(before) = query {
            let mut page = self.get(&format!("/v1/history?limit=100{before}")).await.ok().json();
            revisions.append(page["revisions"].as_array_mut().expect("a page has revisions"));
            query = page["next"].as_str().map(|next| format!("&before={next}"));
        }
        revisions.reverse();
        revisions
    }

    /// A hybrid search for `query`, whose answer is JSON.
    pub fn hybrid_search(&self, query: &str) -> Request {
        let search = json!({"q": query, "mode": "hybrid", "expand": false});
        self.post("/v1/search", search).header("accept", "application/json")
    }

    /// Waits until every passage has its vector.
    pub async fn embedded(&self) {
        eventually("every passage is embedded", async || {
            let answer = self.hybrid_search("anything").await;
            answer.headers.get("x-pending-passages").is_some_and(|count| count == "0")
        })
        .await;
    }

    /// The ids that a search for `query` finds directly, best first.
    pub async fn hits(&self, query: &str) -> Vec<String> {
        let table = self.post("/v1/search", json!({"q": query, "expand": false})).await.ok().text();
        let rows = table.lines().skip_while(|line| line.starts_with('#')).skip(1);
        rows.filter_map(|row| Some(row.split_once('\t')?.0.into())).collect()
    }
}
