//! Long texts are stored as deltas, which must lose nothing and keep nothing that was erased.

use std::collections::{BTreeMap, BTreeSet};

use commonplace_harness::{Client, Cluster, change};
use commonplace_store::texts;
use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use super::tables_holding;

/// Lines that no compressor can shorten much.
fn noise(random: &mut StdRng, lines: usize) -> String {
    let line = |_| format!("{:x} {:x}\n", random.random::<u128>(), random.random::<u128>());
    (0..lines).map(line).collect()
}

fn append(tenant: &Client, document: &str, text: &str) -> commonplace_harness::Request {
    tenant.transact([change("edit", document, json!({"edits": [{"append": text}]}))])
}

async fn import(tenant: &Client, document: &str, text: &str) {
    let (bundle, path) = document.split_once('/').unwrap();
    let file = json!({"bundle": bundle, "path": path, "content": text});
    let import = tenant.post("/v1/import?reset=true", json!(null));
    import.body(format!("{file}\n{{\"commit\":true}}\n")).await.ok();
}

/// What the tenant's texts and log take, by a count of its rows.
async fn stored_bytes(cluster: &Cluster, tenant: &Client) -> i64 {
    let count =
        "SELECT (SELECT sum(octet_length(content) + 150) FROM stored_texts WHERE tenant = $1)
                      + 300 * (SELECT count(*) FROM revisions WHERE tenant = $1)
                      + 300 * (SELECT count(*) FROM changes WHERE tenant = $1)";
    sqlx::query_scalar(count).bind(&tenant.tenant).fetch_one(&cluster.sql()).await.unwrap()
}

/// A tenant, and what each of its revisions should read as.
struct Modelled {
    tenant: Client,
    random: StdRng,
    documents: BTreeMap<String, String>,
    /// A version that was erased is `None`.
    revisions: Vec<(String, BTreeMap<String, Option<String>>)>,
    secrets: Vec<String>,
}

impl Modelled {
    async fn record(&mut self) {
        let revision = self.tenant.revision().await;
        if self.revisions.last().is_none_or(|(last, _)| *last != revision) {
            let documents =
                self.documents.iter().map(|(at, text)| (at.clone(), Some(text.clone())));
            self.revisions.push((revision, documents.collect()));
        }
    }

    async fn write(&mut self, document: &str, text: String) {
        if self.random.random_ratio(1, 3) {
            import(&self.tenant, document, &text).await;
        } else {
            self.tenant.write(document, &text).await;
        }
        self.documents.insert(document.into(), text);
        self.record().await;
    }

    fn versions(&mut self) -> impl Iterator<Item = &mut Option<String>> {
        self.revisions.iter_mut().flat_map(|(_, documents)| documents.values_mut())
    }

    async fn step(&mut self, cluster: &Cluster, number: usize) {
        let (document, text) = self.documents.iter().choose(&mut self.random).unwrap();
        let (document, text) = (document.clone(), text.clone());
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        let place = self.random.random_range(0..lines.len());
        match self.random.random_range(0..20) {
            // These share a batch.
            0..5 => {
                let added = [(); 4].map(|()| noise(&mut self.random, 2));
                let replies =
                    added.iter().map(|it| append(&self.tenant, &document, it).into_future());
                let revisions =
                    join_all(replies).await.into_iter().map(|it| it.ok().header("x-revision"));
                let mut landed: Vec<_> = revisions.zip(added).collect();
                landed.sort_by_key(|(revision, _)| revision[52..].to_owned());
                for (revision, added) in landed {
                    *self.documents.get_mut(&document).unwrap() += &added;
                    let documents =
                        self.documents.iter().map(|(at, it)| (at.clone(), Some(it.clone())));
                    self.revisions.push((revision, documents.collect()));
                }
            }
            5..9 => {
                lines[place] = noise(&mut self.random, 3);
                lines[0] = noise(&mut self.random, 1);
                self.write(&document, lines.concat()).await;
            }
            9..12 => {
                self.secrets.push(format!("secret {} {number}.", self.tenant.tenant));
                lines.insert(place, format!("{}\n", self.secrets.last().unwrap()));
                self.write(&document, lines.concat()).await;
            }
            12 => {
                self.write(
                    &document,
                    lines[..=place].concat() + &noise(&mut StdRng::seed_from_u64(0), 60),
                )
                .await
            }
            // Any earlier version of any document comes back.
            13..15 => {
                let mut random = StdRng::seed_from_u64(number as u64);
                let earlier = self.versions().flatten().choose(&mut random).unwrap().clone();
                self.write(&document, earlier).await;
            }
            15 => {
                let to = json!({"bundle": "b", "path": format!("moved{number}.md")});
                let fields = json!({"to": to, "replaces": self.tenant.hash(&document).await});
                self.tenant.transact([change("move", &document, fields)]).await.ok();
                self.documents.remove(&document);
                self.documents.insert(format!("b/moved{number}.md"), text);
                self.record().await;
            }
            16..19 => self.redact(cluster).await,
            _ => {
                let keep = self.random.random_range(1..=self.revisions.len());
                let (tenant, count) = (&self.tenant.tenant, keep.to_string());
                cluster.cli(&["tenant", "prune", tenant, "--keep", &count, "--yes"]).await.ok();
                self.revisions.drain(..self.revisions.len() - keep);
            }
        }
    }

    async fn redact(&mut self, cluster: &Cluster) {
        let Some(secret) = self.secrets.pop() else { return };
        for (document, text) in self.documents.clone() {
            if text.contains(&secret) {
                self.write(&document, text.replace(&secret, "gone")).await;
            }
        }
        let erased =
            self.versions().filter_map(|it| it.take_if(|text| text.contains(&secret))).count();
        let redact = self.tenant.post("/v1/redact", json!({"containing": secret}));
        redact.await.expect(if erased > 0 { 200 } else { 404 });
        self.record().await;
        assert_eq!(tables_holding(cluster, &secret).await, [""; 0]);
        self.assert_only_shown_versions_can_be_rebuilt(cluster).await;
    }

    /// Every row rebuilds to a version that remains, so no row holds anything else.
    async fn assert_only_shown_versions_can_be_rebuilt(&mut self, cluster: &Cluster) {
        let shown: BTreeSet<_> =
            self.versions().flatten().map(|it| it.clone().into_bytes()).collect();
        let (sql, tenant) = (cluster.sql(), self.tenant.tenant.parse().unwrap());
        let mut connection = sql.acquire().await.unwrap();
        let unshown =
            texts::find(&mut connection, &tenant, |_, text, _| (!shown.contains(text), ()));
        assert_eq!(unshown.await.unwrap(), BTreeSet::new());
        let rows =
            sqlx::query_scalar::<_, i64>("SELECT count(*) FROM stored_texts WHERE tenant = $1");
        let rows = rows.bind(&self.tenant.tenant).fetch_one(&sql).await.unwrap();
        assert_eq!(rows as usize, shown.len());
    }

    async fn assert_every_version_reads_back(&self) {
        for (revision, documents) in &self.revisions {
            let export = self.tenant.get(&format!("/v1/export?at={revision}")).await.ok().text();
            let entry = |line: &str| {
                let line: Value = line.parse().unwrap();
                let [path, text] = ["path", "content"].map(|it| line[it].as_str().unwrap());
                (format!("b/{path}"), Some(text.to_owned()))
            };
            let mut expected = documents.clone();
            expected.retain(|_, text| text.is_some());
            assert!(export.lines().map(entry).eq(expected), "at {revision}");
            let (document, text) = documents.first_key_value().unwrap();
            let source = self.tenant.get(&format!("/v1/source/{document}?at={revision}")).await;
            match text {
                Some(text) => assert!(source.ok().text() == *text, "at {revision}"),
                None => _ = source.expect(410),
            }
        }
    }
}

#[tokio::test]
async fn random_changes_redactions_and_prunes_keep_exactly_the_versions_that_should_remain() {
    let cluster = Cluster::builder().start().await;
    let operator = cluster.operator().await;
    for seed in 0..3 {
        let (tenant, random) = (cluster.tenant().await, StdRng::seed_from_u64(seed));
        let (documents, revisions, secrets) = Default::default();
        let mut model = Modelled { tenant, random, documents, revisions, secrets };
        for document in ["b/one.md", "b/two.md"] {
            let text = noise(&mut model.random, 150);
            model.write(document, text).await;
        }
        let mut most_deltas = 0;
        for number in 1..=75 {
            model.step(&cluster, number).await;
            let deltas =
                sqlx::query_scalar("SELECT count(base) FROM stored_texts WHERE tenant = $1");
            let deltas = deltas.bind(&model.tenant.tenant).fetch_one(&cluster.sql()).await.unwrap();
            most_deltas = i64::max(most_deltas, deltas);
            if number % 25 == 0 {
                model.assert_every_version_reads_back().await;
                model.assert_only_shown_versions_can_be_rebuilt(&cluster).await;
                cluster.cli(&["verify", "--tenant", &model.tenant.tenant]).await.ok();
            }
        }
        assert!(most_deltas > 10, "{most_deltas}");

        let listed = operator.get("/v1/admin/tenants").await.ok().json();
        let listed = listed["tenants"].as_array().unwrap();
        let listed = listed.iter().find(|it| it["name"] == model.tenant.tenant).unwrap();
        let history =
            stored_bytes(&cluster, &model.tenant).await - listed["bytes"].as_i64().unwrap();
        assert_eq!(listed["historyBytes"], history.max(0));
    }
}

#[tokio::test]
async fn a_small_change_to_a_long_text_is_small_however_it_is_written() {
    let cluster = Cluster::shared().await;
    let (tenant, mut random) = (cluster.tenant().await, StdRng::seed_from_u64(1));
    let mut text = noise(&mut random, 3000);
    tenant.write("b/log.md", &text).await;
    let before = stored_bytes(cluster, &tenant).await;
    for number in 0..60 {
        let line = noise(&mut random, 1);
        text += &line;
        match number % 3 {
            0 => _ = append(&tenant, "b/log.md", &line).await.ok(),
            1 => _ = tenant.write("b/log.md", &text).await,
            _ => import(&tenant, "b/log.md", &text).await,
        }
    }
    assert!(tenant.read("b/log.md").await == text);
    assert!(stored_bytes(cluster, &tenant).await - before < 60 * 1000);

    let listed = cluster.cli(&["tenant", "list"]).await.ok();
    let row = listed.lines().find(|row| row.starts_with(&tenant.tenant)).unwrap();
    let history = stored_bytes(cluster, &tenant).await - text.len() as i64;
    assert!(row.ends_with(&format!("\t{history}")), "{row}");
}

#[tokio::test]
async fn verify_notices_a_damaged_delta_and_no_read_gives_another_text_for_a_broken_chain() {
    let cluster = Cluster::shared().await;
    for (damage, says, is_present_lost) in [
        ("UPDATE stored_texts SET content = 'rot' WHERE generation = 1 AND", "another hash", false),
        ("UPDATE stored_texts SET content = 'rot' WHERE generation = 2 AND", "another hash", true),
        ("DELETE FROM stored_texts WHERE generation = 0 AND", "the base of the text", true),
        (
            "UPDATE stored_texts SET base = hash WHERE generation = 2 AND",
            "the base of the text",
            true,
        ),
    ] {
        let (tenant, mut random) = (cluster.tenant().await, StdRng::seed_from_u64(1));
        tenant.write("b/log.md", &noise(&mut random, 200)).await;
        for _ in 0..3 {
            append(&tenant, "b/log.md", &noise(&mut random, 1)).await.ok();
        }
        let damage = sqlx::query(AssertSqlSafe(format!("{damage} tenant = $1")));
        damage.bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();
        let ran = cluster.cli(&["verify", "--tenant", &tenant.tenant]).await;
        assert!(ran.stdout.contains(says), "{says}: {}", ran.stdout);
        ran.failed();
        tenant.get("/v1/source/b/log.md").await.expect(if is_present_lost { 500 } else { 200 });
    }
}

#[tokio::test]
async fn a_redaction_erases_a_delta_that_has_lost_its_base() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let secret = format!("the secret of {}", tenant.tenant);
    tenant.write("b/log.md", &noise(&mut StdRng::seed_from_u64(1), 200)).await;
    append(&tenant, "b/log.md", &secret).await.ok();
    tenant.write("b/log.md", "Mended.").await;
    let damage =
        sqlx::query("DELETE FROM stored_texts WHERE tenant = $1 AND octet_length(content) > 8000");
    damage.bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();
    assert_eq!(tables_holding(cluster, &secret).await, ["stored_texts"]);
    tenant.post("/v1/redact", json!({"containing": secret})).await.ok();
    assert_eq!(tables_holding(cluster, &secret).await, [""; 0]);
}

#[tokio::test]
async fn a_delta_is_not_stored_on_a_base_that_was_pruned_since_it_was_read() {
    let cluster = Cluster::builder().start().await;
    let (tenant, sql) = (cluster.tenant().await, cluster.sql());
    let mut text = noise(&mut StdRng::seed_from_u64(1), 200);
    tenant.write("b/log.md", &text).await;
    append(&tenant, "b/log.md", "one\n").await.ok();

    // The next version's base is the first one. This holds its statement up, but no prune's.
    let mut obstacle = sql.begin().await.unwrap();
    sqlx::query("LOCK documents IN SHARE MODE").execute(&mut *obstacle).await.unwrap();
    let prune = async {
        cluster.await_lock_wait().await;
        cluster.cli(&["tenant", "prune", &tenant.tenant, "--keep", "1", "--yes"]).await.ok();
        obstacle.rollback().await.unwrap();
    };
    tokio::join!(append(&tenant, "b/log.md", "two\n"), prune).0.ok();
    text += "one\ntwo\n";
    assert!(tenant.read("b/log.md").await == text);
}
