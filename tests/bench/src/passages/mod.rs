//! What it costs to get the passage that answers a question: `context`, beside a search followed by
//! a 2,000-character get from the `pos` of each hit.
//!
//! A try succeeds if one returned text holds the whole passage. It costs the characters of every
//! response body, JSON and rows included. The search asks for no more rows than it goes on to get.

mod questions;

use std::fmt;

use anyhow::ensure;
use commonplace_harness::{Client, Reply};
use questions::Question;
use serde_json::{Value, json};

use crate::{
    Bench, corpus,
    report::{Figure, Goal, rounded},
};

const QUESTIONS: usize = 300;
const GENERATED_CONCEPTS: usize = 500;
const BUDGETS: [usize; 8] = [500, 750, 1000, 1500, 2000, 3000, 4000, 8000];
const HITS: [usize; 4] = [1, 3, 5, 8];

#[derive(Default)]
struct Tally {
    tries: usize,
    successes: usize,
    characters: usize,
    calls: usize,
}

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let tenant = match &bench.options.prose {
        Some(folder) => corpus::imported(&cluster, folder).await,
        None => {
            corpus::imported(&cluster, bench.prose.folder(GENERATED_CONCEPTS)?.dir.path()).await
        }
    };
    let questions = questions::generate(&tenant, QUESTIONS).await;
    ensure!(!questions.is_empty(), "the documents have no paragraph to ask about");

    let mut contexts = Vec::new();
    for budget in BUDGETS {
        let tally = ask_context(&tenant, &questions, budget).await;
        bench.report.note(&format!("`context` with a budget of {budget}"), &tally);
        contexts.push(tally);
    }
    for hits in HITS {
        let baseline = search_and_get(&tenant, &questions, hits).await;
        let work = format!("Characters for a passage, as often as top {hits}");
        match contexts.iter().find(|context| context.successes >= baseline.successes) {
            Some(ours) => bench.report.compare(
                &work,
                &ours.figure(),
                "search and get",
                &baseline.figure(),
                Goal::AtMost(0.5),
            ),
            None => {
                bench.report.note(&work, format_args!("**missed**: no budget matches {baseline}"))
            }
        }
    }
    Ok(())
}

async fn ask_context(tenant: &Client, questions: &[Question], budget: usize) -> Tally {
    let mut tally = Tally::default();
    for question in questions {
        let answer = tally
            .call(tenant, "/v1/context", json!({"q": question.q, "budget": budget}))
            .await
            .json();
        tally.judge(question, answer["passages"].as_array().map_or(&[], Vec::as_slice));
    }
    tally
}

async fn search_and_get(tenant: &Client, questions: &[Question], hits: usize) -> Tally {
    let mut tally = Tally::default();
    for question in questions {
        let search = json!({"q": question.q, "k": hits, "expand": false});
        let table = tally.call(tenant, "/v1/search", search).await.text();
        let mut slices = Vec::new();
        for cells in corpus::rows(&table) {
            let get =
                json!({"ids": [cells[0]], "offset": cells[7].parse().unwrap_or(0), "limit": 2000});
            slices.push(tally.call(tenant, "/v1/get", get).await.json()[cells[0]].take());
        }
        tally.judge(question, &slices);
    }
    tally
}

impl Tally {
    async fn call(&mut self, tenant: &Client, route: &str, request: Value) -> Reply {
        let reply = tenant.post(route, request).await.ok();
        self.calls += 1;
        self.characters += reply.text().chars().count();
        reply
    }

    fn judge(&mut self, question: &Question, returned: &[Value]) {
        let mut texts = returned.iter().filter_map(|it| it["text"].as_str());
        self.tries += 1;
        self.successes += usize::from(texts.any(|text| text.contains(&question.passage)));
    }

    fn mean(&self, total: usize) -> f64 {
        total as f64 / self.tries as f64
    }

    fn figure(&self) -> Figure {
        Figure::new(self.mean(self.characters), self)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (characters, calls) = (rounded(self.mean(self.characters)), self.mean(self.calls));
        write!(
            f,
            "{characters} characters (found {:.0}%, calls {calls:.1})",
            100.0 * self.mean(self.successes)
        )
    }
}
