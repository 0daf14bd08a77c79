//! Clients that write, read, watch and moderate through either gateway, and record it all.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use commonplace_harness::{
    Client, Cluster, Feed, Reply, Request, Service, change, create, eventually,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use ulid::Ulid;

use super::record::{Engram, EngramRead, Outcome, Read, Record, Target, Write};

const PAIRS: usize = 6;
const JOURNAL: &str = "journal/lines.md";
const TRIES: usize = 20;
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Workload<'a> {
    cluster: &'a Cluster,
    gateways: Vec<Client>,
    seed: u64,
    clock: Cell<u64>,
    stopped: Cell<bool>,
    record: RefCell<Record>,
}

fn document(pair: usize, side: usize) -> String {
    format!("pairs/p{pair}s{side}.md")
}

/// It is the body and the summary, so every route shows which write it is from.
fn text(pair: usize, write: usize) -> String {
    format!("pair{pair}x is from ({write}).")
}

fn write_in(text: &str) -> Option<usize> {
    text.split(['(', ')']).nth(1)?.parse().ok()
}

impl<'a> Workload<'a> {
    pub(super) async fn new(cluster: &'a Cluster, seed: u64) -> Self {
        let tenant = cluster.tenant().await;
        let pairs = (0..2 * PAIRS).map(|n| create(&document(n / 2, n % 2), &text(n / 2, 0)));
        let changes = Value::from_iter(pairs.chain([create(JOURNAL, "")]));
        let first =
            tenant.post("/v1/transact", json!({"changes": changes, "message": "0"})).await.ok();
        let outcome = Outcome::Committed { revision: first.header("x-revision") };
        let writes = vec![Write { span: 0..0, target: Target::Everything, outcome }];
        Self {
            cluster,
            gateways: cluster.replicas(Service::Gateway).map(|it| tenant.at(it.url())).collect(),
            seed,
            clock: Cell::new(1),
            stopped: Cell::new(false),
            record: RefCell::new(Record { writes, ..Record::default() }),
        }
    }

    pub(super) fn tenant(&self) -> &Client {
        &self.gateways[0]
    }

    pub(super) fn operations(&self) -> usize {
        let record = self.record.borrow();
        record.writes.len() + record.reads.len() + record.engrams.len() + record.engram_reads.len()
    }

    /// Waits until every kind of operation has been done a few more times.
    pub(super) async fn makes_progress(&self) {
        let counts = || {
            let record = self.record.borrow();
            [record.writes.len(), record.reads.len(), record.engram_reads.len()]
        };
        let before = counts();
        let progressed =
            async || counts().iter().zip(before).all(|(now, before)| *now > before + 20);
        eventually("the system recovers", progressed).await;
    }

    pub(super) fn stop(&self) {
        self.stopped.set(true);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    fn now(&self) -> u64 {
        self.clock.replace(self.clock.get() + 1)
    }

    fn rng(&self, client: u64) -> StdRng {
        StdRng::seed_from_u64(self.seed << 8 | client)
    }

    /// The answer of either gateway, unless it gives none or a 503. No fault excuses another 5xx.
    async fn ask(&self, rng: &mut StdRng, request: impl Fn(&Client) -> Request) -> Option<Reply> {
        let request =
            request(&self.gateways[rng.random_range(0..2)]).with(|it| it.timeout(PATIENCE));
        let Some(reply) = request.attempt().await.ok().filter(|reply| reply.status != 503) else {
            self.record.borrow_mut().failed += 1;
            sleep(PAUSE).await;
            return None;
        };
        assert!(reply.status < 500, "{}", reply.text());
        Some(reply)
    }

    /// Posts `body` under one idempotency key until it is answered, or gives up.
    async fn insist(
        &self,
        rng: &mut StdRng,
        path: &str,
        body: &Value,
        number: usize,
    ) -> Option<Reply> {
        let key = format!("{number:016}");
        for _ in 0..TRIES {
            let post = |it: &Client| it.post(path, body.clone()).header("idempotency-key", &key);
            if let Some(reply) = self.ask(rng, post).await {
                return Some(reply);
            }
        }
        None
    }

    pub(super) async fn write(&self, client: u64) {
        let rng = &mut self.rng(client);
        while !self.stopped.get() {
            let pair = rng.random_range(0..PAIRS);
            let source = format!("/v1/source/{}", document(pair, 0));
            let Some(current) = self.ask(rng, |it| it.get(&source)).await else { continue };
            let number = self.record.borrow().writes.len();
            let (target, changes) = if rng.random_bool(0.2) {
                let append = json!({"edits": [{"append": format!("({number})\n")}]});
                (Target::Journal, vec![change("edit", JOURNAL, append)])
            } else {
                let replaces = current.header("etag").replace('"', "");
                let fields = json!({"content": text(pair, number), "replaces": replaces});
                let changes =
                    (0..2).map(|side| change("write", &document(pair, side), fields.clone()));
                (
                    Target::Pair { pair, replaces: write_in(&current.text()).unwrap() },
                    changes.collect(),
                )
            };
            let write = Write { span: self.now()..u64::MAX, target, outcome: Outcome::Unknown };
            self.record.borrow_mut().writes.push(write);

            let body = json!({"changes": changes, "message": number.to_string()});
            let Some(reply) = self.insist(rng, "/v1/transact", &body, number).await else {
                continue;
            };
            let write = &mut self.record.borrow_mut().writes[number];
            write.span.end = self.now();
            write.outcome = match reply.status {
                409 => Outcome::Refused,
                _ => Outcome::Committed { revision: reply.ok().header("x-revision") },
            };
        }
    }

    pub(super) async fn read(&self, client: u64) {
        let rng = &mut self.rng(client);
        while !self.stopped.get() {
            let pair = rng.random_range(0..PAIRS);
            let ids = [0, 1].map(|side| format!("p{pair}s{side}"));
            let routes = ["manifest", "search", "hybrid", "context", "get", "source"];
            let (route, q) = (routes[rng.random_range(0..routes.len())], format!("pair{pair}x"));
            let request = |it: &Client| match route {
                "manifest" => it.get("/v1/manifest"),
                "search" => it.post("/v1/search", json!({"q": q})),
                "hybrid" => it.post("/v1/search", json!({"q": q, "mode": "hybrid"})),
                "context" => it.post("/v1/context", json!({"q": q})),
                "get" => it.post("/v1/get", json!({"ids": ids})),
                _ => it.get(&format!("/v1/source/{}", document(pair, 1))),
            };
            let began = self.now();
            let Some(reply) = self.ask(rng, request).await.map(Reply::ok) else { continue };
            let saw = ids.map(|id| match route {
                "get" => write_in(reply.json()[id]["text"].as_str()?),
                "context" => {
                    let answer = reply.json();
                    let passage =
                        answer["passages"].as_array()?.iter().find(|it| it["id"] == id)?;
                    write_in(passage["text"].as_str()?)
                }
                "source" => write_in(&reply.text()),
                _ => write_in(reply.text().lines().find(|row| row.starts_with(&id))?),
            });
            let read = Read {
                span: began..self.now(),
                route,
                revision: reply.header("x-revision"),
                pair,
                saw,
            };
            self.record.borrow_mut().reads.push(read);
        }
    }

    /// Follows the whole log, moving to the other gateway when a stream breaks and now and then.
    pub(super) async fn watch(&self, client: u64) {
        let rng = &mut self.rng(client);
        let (mut seen, mut last_id) = (Vec::new(), "start".to_owned());
        for turn in client as usize.. {
            let watch = self.gateways[turn % 2].get("/v1/watch").header("last-event-id", &last_id);
            let Ok(Some(mut feed)) = timeout(PATIENCE, Feed::open(watch)).await else {
                sleep(PAUSE).await;
                continue;
            };
            for _ in 0..rng.random_range(1..500) {
                let Ok(Some(event)) = timeout(PATIENCE, feed.next()).await else { break };
                seen.push(event["revision"].as_str().unwrap().to_owned());
                last_id.clone_from(&feed.last_id);
                if event["message"] == "end" {
                    return self.record.borrow_mut().feeds.push(seen);
                }
            }
        }
    }

    pub(super) async fn post_engrams(&self, client: u64) {
        let rng = &mut self.rng(client);
        while !self.stopped.get() {
            let number = self.record.borrow().engrams.len();
            self.record.borrow_mut().engrams.push(Engram::default());
            let body = json!({"content": format!("engram e{number}x ({number})")});
            if let Some(reply) = self.insist(rng, "/v1/engrams", &body, number).await {
                let id = reply.ok().json()["id"].as_str().unwrap().to_owned();
                self.record.borrow_mut().engrams[number].acknowledged = Some((id, self.now()));
                self.read_engram(rng, number).await;
            }
        }
    }

    pub(super) async fn moderate(&self, client: u64) {
        let rng = &mut self.rng(client);
        while !self.stopped.get() {
            sleep(10 * PAUSE).await;
            let unmoderated = |it: &Engram| it.acknowledged.is_some() && it.removal_began.is_none();
            let Some(number) = self.record.borrow().engrams.iter().rposition(unmoderated) else {
                continue;
            };
            self.read_engram(rng, number).await;
            self.record.borrow_mut().engrams[number].removal_began = Some(self.now());
            let id = self.engram_id(number);
            if self.cluster.cli(&["moderate", &id, "tombstoned", "--reason", "spam"]).await.code
                == Some(0)
            {
                self.record.borrow_mut().engrams[number].removed = Some(self.now());
            }
            for _ in 0..6 {
                self.read_engram(rng, number).await;
            }
        }
    }

    fn engram_id(&self, number: usize) -> String {
        self.record.borrow().engrams[number].acknowledged.clone().unwrap().0
    }

    async fn read_engram(&self, rng: &mut StdRng, number: usize) {
        let path = match rng.random_range(0..3) {
            0 => format!("/v1/engrams/{}", self.engram_id(number)),
            1 => format!("/engrams/{}", self.engram_id(number)),
            _ => format!("/v1/search?q=e{number}x&include=content"),
        };
        let began = self.now();
        if let Some(reply) = self.ask(rng, |it| it.get(&path)).await {
            let shown = reply.text().contains(&format!("({number})"));
            let read = EngramRead { span: began..self.now(), engram: number, shown };
            self.record.borrow_mut().engram_reads.push(read);
        }
    }

    /// Makes the last commit, by which watchers know that they have seen everything.
    pub(super) async fn end(&self) {
        let body = json!({"changes": [create("journal/end.md", "")], "message": "end"});
        let rng = &mut self.rng(0);
        eventually("the last commit lands", async || {
            self.insist(rng, "/v1/transact", &body, usize::MAX).await.is_some()
        })
        .await;
    }

    /// Adds what is there at the end.
    pub(super) async fn finish(self) -> Record {
        let mut record = self.record.into_inner();
        let tenant = &self.gateways[0];
        for revision in tenant.history().await {
            let write = revision["message"].as_str().unwrap().parse().unwrap_or_else(|_| {
                record.writes.push(Write {
                    span: 0..0,
                    target: Target::Everything,
                    outcome: Outcome::Unknown,
                });
                record.writes.len() - 1
            });
            record.history.push((revision["revision"].as_str().unwrap().into(), write));
        }
        record.journal = tenant.read(JOURNAL).await.lines().filter_map(write_in).collect();
        let stored = sqlx::query_as::<_, ([u8; 16], String)>("SELECT id, content FROM engrams");
        for (id, content) in stored.fetch_all(&self.cluster.sql()).await.unwrap() {
            record.engrams[write_in(&content).unwrap()]
                .stored
                .push(Ulid::from_bytes(id).to_string());
        }
        record
    }
}
