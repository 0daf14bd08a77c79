//! What is wrong with a tenant's documents. Only counts are kept; messages are made on request.

use std::collections::BTreeSet;

use commonplace_markdown::one_line;
use commonplace_types::{Address, byte_offset};

use crate::{catalog::Catalog, graph::Edge, tally::Tally};

/// The characters of a link's target that a message quotes: enough for any address.
const QUOTED_CHARS: usize = 1280;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Warn,
    Info,
}

impl Level {
    /// `warn` or `info`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Info => "info",
        }
    }
}

/// Trouble in one document. It never blocks a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub level: Level,
    pub bundle: String,
    pub path: String,
    /// Counted from 1 in the whole document.
    pub line: u32,
    pub message: String,
}

impl Catalog {
    /// How many diagnostics the tenant has.
    pub fn diagnostic_count(&self) -> usize {
        self.tally.warnings + self.tally.untyped.len()
    }

    /// At most `limit` diagnostics: those of the documents `first`, then the others'. Each part
    /// has its warnings first, by address and line.
    pub fn diagnostics(&self, first: &[Address], limit: usize) -> Vec<Diagnostic> {
        let Tally { warned, untyped, .. } = &self.tally;
        let first: BTreeSet<&Address> = first.iter().collect();
        let own = || first.iter().copied();
        let is_other = |address: &&Address| !first.contains(address);
        let missing_type = |address| diagnostic(Level::Info, address, 1, "missing type".to_owned());
        let all = (own().filter(|&a| warned.contains_key(a)).flat_map(|a| self.warnings(a)))
            .chain(own().filter(|&a| untyped.contains(a)).map(missing_type))
            .chain(warned.keys().filter(is_other).flat_map(|a| self.warnings(a)))
            .chain(untyped.iter().filter(is_other).map(missing_type));
        all.take(limit).collect()
    }

    fn warnings<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = Diagnostic> + 'a {
        self.slot(address).into_iter().flat_map(move |slot| {
            let compiled = self.table[slot].compiled();
            let problem = compiled.problem().map(|problem| (problem.line, problem.message.clone()));
            let edges = self.graph.edges(slot).iter().enumerate();
            let dangling =
                edges.filter(|(_, edge)| matches!(edge, Edge::Dangling { warns: true, .. }));
            let links = dangling.map(|(index, _)| {
                let link = compiled.link(index);
                let target = one_line(&link.target[..byte_offset(link.target, QUOTED_CHARS)]);
                (link.line, format!("unresolved link \"{target}\""))
            });
            let all = problem.into_iter().chain(links);
            all.map(move |(line, message)| diagnostic(Level::Warn, address, line, message))
        })
    }
}

fn diagnostic(level: Level, address: &Address, line: u32, message: String) -> Diagnostic {
    let (bundle, path) = (address.bundle().to_owned(), address.path().to_owned());
    Diagnostic { level, bundle, path, line, message }
}
