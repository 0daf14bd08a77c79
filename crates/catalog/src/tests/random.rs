//! Random documents whose names and links clash in every way that ids and links care about.

use commonplace_types::Address;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{Texts, address, put};
use crate::Change;

const BUNDLES: [&str; 4] = ["a", "b", "k", "a b"];
const FOLDERS: [&str; 8] = ["", "", "a/", "k/", "K/", "a/k/", "k/a/", "b/a/k/"];
const NAMES: [&str; 15] = [
    "k", "k", "K", "a", "index", "index", "_index", "README", "log", "é", "e\u{301}", "k.md",
    "w c", "w%20c", "#[1]",
];

pub(super) struct Random(pub(super) StdRng);

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    pub(super) fn address(&mut self) -> Address {
        let parts = [&BUNDLES[..], &["/"], &FOLDERS, &NAMES, &[".md", ".md", ".md", ".MD", ".mdx"]];
        address(&parts.map(|choices| self.pick(choices)).concat())
    }

    pub(super) fn existing(&mut self, texts: &Texts) -> Address {
        let index = self.0.random_range(0..texts.len().max(1));
        texts.keys().nth(index).cloned().unwrap_or_else(|| self.address())
    }

    fn target(&mut self) -> String {
        let starts = ["", "", "", "", "/", "./", "../", "../../", "../b/", "b/"];
        let parts = [&starts[..], &FOLDERS[..5], &NAMES[..14], &["", "", ".md", "/"]];
        parts.map(|choices| self.pick(choices)).concat()
    }

    pub(super) fn text(&mut self) -> String {
        let mut text = match self.0.random_range(0..12) {
            0 => format!("---\nup: \"[[{}]]\"\n---\n", self.target()),
            1 => {
                format!("---\ntype: x\nstale_after: 2031-03-0{}\n---\n", self.0.random_range(1..9))
            }
            2 => self.pick(&["---\na: b: c\n---\n", "---\nstale_after: soon\n---\n"]).to_owned(),
            3 => "---\ntype: Log\n---\n".to_owned(),
            4 => format!("---\naliases: ['{}', b]\n---\n", self.pick(&NAMES)),
            5 => format!("---\nsources:\n- resource: {}\n---\n", self.target().replace(' ', "%20")),
            6 | 7 => {
                let key = self.pick(&["supersedes", "superseded_by"]);
                format!("---\ntype: memory\n{key}: '{}'\n---\n", self.target())
            }
            _ => String::new(),
        };
        for label in 0..self.0.random_range(0..5) {
            let target = self.target();
            text += self.pick(&["", "- ", "> ", "See "]);
            text += &match self.0.random_range(0..5) {
                0 => format!("[{label}]({}#top)\n\n", target.replace(' ', "%20")),
                1 => format!("[{label}]\n\n[{label}]: <{target}>\n\n"),
                2 => format!("![[{target}#top|{label}]]\n\n"),
                _ => format!("[[{target}]]\n\n"),
            };
        }
        text
    }

    /// Some writes and deletes, perhaps several to one address, made to `texts` as well.
    pub(super) fn batch(&mut self, texts: &mut Texts) -> Vec<Change> {
        let mut changes = Vec::new();
        for _ in 0..self.0.random_range(1..6) {
            let at = if self.0.random_bool(0.4) { self.existing(texts) } else { self.address() };
            if self.0.random_bool(0.3) {
                texts.remove(&at);
                changes.push(Change::Remove(at));
            } else {
                let text = self.text();
                changes.push(put(at.as_str(), &text));
                texts.insert(at, text);
            }
        }
        changes
    }
}
