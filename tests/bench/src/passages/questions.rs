//! Makes questions whose answering passage is known.
//!
//! The passage is a random paragraph of prose, of 150 to 800 characters, that occurs once in the
//! tenant. An asker knows some of its words, roughly what it is about, and one thing that is beside
//! the point. So the question is, in random order:
//!
//! - three different words of the paragraph, drawn evenly, not for their rarity;
//! - one word of the title or of the heading above the paragraph;
//! - one word of another random paragraph.
//!
//! A word is four letters or more, outside link targets. Nothing removes stop words.

use std::collections::HashMap;

use commonplace_harness::Client;
use commonplace_markdown::{BlockKind, blocks};
use rand::prelude::*;
use serde_json::json;

use crate::corpus;

const FEWEST_WORDS: usize = 10;

pub(super) struct Question {
    pub(super) q: String,
    pub(super) passage: String,
}

struct Paragraph {
    text: String,
    /// Its concept's title, and the heading above it.
    topic: String,
}

/// Up to `count` questions about the concepts of `tenant`.
pub(super) async fn generate(tenant: &Client, count: usize) -> Vec<Question> {
    let mut paragraphs = paragraphs(tenant).await;
    let mut copies = HashMap::<String, usize>::new();
    for paragraph in &paragraphs {
        *copies.entry(paragraph.text.clone()).or_default() += 1;
    }
    paragraphs.retain(|paragraph| copies[&paragraph.text] == 1);

    let rng = &mut StdRng::seed_from_u64(3);
    let mut questions = Vec::new();
    for Paragraph { text, topic } in paragraphs.sample(rng, count) {
        let other = paragraphs.choose(rng).map_or("", |other| &other.text);
        let mut asked: Vec<String> = Vec::new();
        for (source, count) in [(text.as_str(), 3), (topic, 1), (other, 1)] {
            asked.extend(words(source).sample(rng, count).cloned());
        }
        asked.shuffle(rng);
        questions.push(Question { q: asked.join(" "), passage: text.clone() });
    }
    questions
}

async fn paragraphs(tenant: &Client) -> Vec<Paragraph> {
    let manifest = tenant.get("/v1/manifest").await.ok().text();
    let ids: Vec<_> = corpus::rows(&manifest).map(|cells| cells[0]).collect();
    let mut paragraphs = Vec::new();
    for ids in ids.chunks(100) {
        let bodies = tenant.post("/v1/get", json!({"ids": ids})).await.ok().json();
        let outlines = tenant.post("/v1/outline", json!({"ids": ids})).await.ok().json();
        for &id in ids {
            let [body, title] = [&bodies[id]["text"], &outlines[id]["title"]]
                .map(|text| text.as_str().unwrap_or_default());
            let mut heading = "";
            for block in blocks(body) {
                let text = body[block.bytes].trim();
                let is_prose =
                    block.kind == BlockKind::Paragraph && text.starts_with(char::is_alphabetic);
                if block.kind == BlockKind::Heading {
                    heading = text;
                } else if is_prose
                    && (150..=800).contains(&text.chars().count())
                    && words(text).len() >= FEWEST_WORDS
                {
                    paragraphs
                        .push(Paragraph { text: text.into(), topic: format!("{title} {heading}") });
                }
            }
        }
    }
    paragraphs
}

/// Distinct and in lowercase.
fn words(text: &str) -> Vec<String> {
    let seen =
        text.split_whitespace().map(|run| run.split_once("](").map_or(run, |(label, _)| label));
    let words = seen.flat_map(|run| run.split(|c: char| !c.is_alphabetic()));
    let mut words: Vec<_> =
        words.filter(|word| word.chars().count() >= 4).map(str::to_lowercase).collect();
    words.sort_unstable();
    words.dedup();
    words
}
