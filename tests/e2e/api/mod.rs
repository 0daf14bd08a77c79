//! The knowledge API's contract, as an HTTP client meets it.

mod access;
mod admin;
mod connections;
mod errors;
mod history;
mod openapi;
mod reads;
mod revocation;
mod routing;
mod socket;
mod source;
mod transact;
mod unknown;
mod validators;

use commonplace_harness::{Client, Cluster, Reply, create};
use serde_json::{Value, json};

const ORDERS: &str = "---\ntype: Table\ndescription: One row per order.\n---\n# Orders\n\n\
    ## Schema\n\n`customer_id` joins [customers](./customers.md).\n";
/// The SHA-256 of `abc`, from the standard's own example.
const HASH_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const RETRY: &str = ": re-read the concept and retry with its new hash";
const MOVED: &str = "database changed: re-read the revision and document hashes";

/// The admin of a new, empty tenant.
async fn tenant() -> Client {
    Cluster::shared().await.tenant().await
}

/// The admin of a tenant with `sales/orders.md`, `sales/customers.md` and `ops/oncall.md`.
async fn shop() -> Client {
    let shop = tenant().await;
    let changes = [
        create("sales/orders.md", ORDERS),
        create("sales/customers.md", "---\ntype: Table\n---\nPeople who buy.\n"),
        create("ops/oncall.md", "---\ntype: Runbook\n---\nWho to page.\n"),
    ];
    shop.transact(changes).await.ok();
    shop
}

/// Another token of `client`'s tenant.
async fn colleague(client: &Client, options: &[&str]) -> Client {
    Cluster::shared().await.caller(&client.tenant, options).await
}

/// Asserts a plain-text refusal that mentions `naming`.
#[track_caller]
fn assert_refused(reply: Reply, status: u16, naming: &str) {
    let reply = reply.expect(status);
    assert_eq!(reply.header("content-type"), "text/plain; charset=utf-8");
    assert!(reply.text().contains(naming), "{:?} does not name {naming:?}", reply.text());
}

fn is_digest(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.len() == 64 && text.bytes().all(|b| b.is_ascii_hexdigit()))
}
