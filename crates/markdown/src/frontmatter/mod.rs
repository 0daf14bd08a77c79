//! Reads frontmatter as its writer meant it.
//!
//! People write `key: value` lines, not YAML. Where the whole is not valid YAML, each entry is read
//! by itself: by the `yaml` parser if it can be, and else `loose`ly, as text. So one odd line never
//! costs another line's field.

mod entries;
mod keys;
mod layout;
mod links;
mod loose;
mod properties;
mod toml;
mod yaml;

use std::{collections::HashSet, ops::Range};

use commonplace_types::byte_offset;
pub(crate) use keys::KEPT_KEYS;
use layout::Syntax;
pub(crate) use layout::{BOM, Layout};
pub(crate) use properties::property;
pub(crate) use yaml::is_null;

use crate::{link::Mention, name::one_line, payload::without_payloads, position::Lines};

/// A key is repeated beside each of its values, so a longer one is cut.
const KEY_CHARS: usize = 64;
/// What joins the items of a list.
pub(crate) const LIST_SEPARATOR: &str = ", ";

/// A fault in the frontmatter, which costs at most one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Counted from 1 in the whole document.
    pub line: u32,
    /// One line of text.
    pub message: String,
}

/// The keys and values of a document's frontmatter, and the links among them.
#[derive(Default)]
pub(crate) struct Frontmatter {
    entries: Vec<TopLevelKey>,
    /// Every value, at any depth.
    scalars: Vec<Scalar>,
    /// The entries' own values, as positions in `scalars`, which is how a YAML alias shares one.
    values: Vec<usize>,
    /// The keys of nested mappings, each after the nested ones above it and a dot.
    inner_keys: Vec<String>,
    pub(crate) mentions: Vec<Mention>,
    /// The first thing that could not be read.
    pub(crate) problem: Option<Problem>,
}

/// A top-level key.
pub(crate) struct TopLevelKey {
    key: String,
    /// The byte of the source at which it stands.
    pub(crate) at: usize,
    values: Range<usize>,
}

struct Scalar {
    text: String,
    entry: usize,
    /// The nearest key, if that is a nested one.
    inner_key: Option<usize>,
}

impl Frontmatter {
    pub(crate) fn read(source: &str, layout: &Layout) -> Self {
        let mut frontmatter = Self::default();
        match (layout.frontmatter.clone(), layout.unclosed) {
            (Some((Syntax::Yaml, range)), _) => frontmatter.read_yaml(source, range),
            (Some((Syntax::Toml, range)), _) => toml::read(&mut frontmatter, source, range),
            (None, Some(syntax)) => {
                frontmatter.warn(source, 0, &format!("no closing `{}` line", syntax.fence()));
            }
            (None, None) => properties::read(&mut frontmatter, source, layout.body),
        }
        frontmatter
    }

    fn read_yaml(&mut self, source: &str, range: Range<usize>) {
        let entries = entries::split(source, range.clone());
        if entries.iter().all(|entry| entry.is_yaml) && yaml::read(self, source, range, false) {
            return;
        }
        for entry in entries {
            if !(entry.is_yaml && yaml::read(self, source, entry.lines.clone(), true)) {
                loose::read(self, source, &entry);
            }
        }
    }

    /// The last entry with this key, in any letter case.
    pub(crate) fn entry(&self, key: &str) -> Option<&TopLevelKey> {
        self.position(key).map(|index| &self.entries[index])
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.key.eq_ignore_ascii_case(key))
    }

    /// The scalars of `key` as written. One that aliases repeat comes once.
    pub(crate) fn values(&self, key: &str) -> Vec<&str> {
        let values = self.entry(key).map_or(&[][..], |entry| &self.values[entry.values.clone()]);
        let mut seen = HashSet::new();
        let distinct = values.iter().filter(|&&index| values.len() == 1 || seen.insert(index));
        distinct.map(|&index| self.scalars[index].text.as_str()).collect()
    }

    /// A line `key<TAB>values` for all but the [values](Self::values) of `keys`. Several values are joined
    /// with commas, and the length of each follows after a tab, since they may hold commas too.
    pub(crate) fn lines_without(&self, keys: &[&str]) -> String {
        let left_out: Vec<_> = keys.iter().filter_map(|key| self.position(key)).collect();
        let mut lines = String::new();
        for run in self.scalars.chunk_by(|a, b| (a.entry, a.inner_key) == (b.entry, b.inner_key)) {
            let Scalar { entry, inner_key, .. } = run[0];
            if inner_key.is_none() && left_out.contains(&entry) {
                continue;
            }
            lines.push_str(&self.entries[entry].key);
            if let Some(inner) = inner_key {
                lines.extend([".", &self.inner_keys[inner]]);
            }
            let values: Vec<_> = run.iter().map(|scalar| one_line(&scalar.text)).collect();
            lines.extend(["\t", &values.join(LIST_SEPARATOR)]);
            for value in values.iter().filter(|_| values.len() > 1) {
                lines.extend(["\t", &value.len().to_string()]);
            }
            lines.push('\n');
        }
        lines
    }

    fn add_entry(&mut self, key: &str, at: usize) {
        let first = self.values.len();
        self.entries.push(TopLevelKey { key: kept_key(key), at, values: first..first });
    }

    fn add_inner_key(&mut self, parent: Option<usize>, key: &str) -> usize {
        let above = parent.map_or("", |parent| &self.inner_keys[parent]);
        let above = &above[above.ceil_char_boundary(above.len().saturating_sub(2 * KEY_CHARS))..];
        self.inner_keys
            .push([above, if above.is_empty() { "" } else { "." }, &kept_key(key)].concat());
        self.inner_keys.len() - 1
    }

    /// Adds a value to the last entry, and gives its position in `scalars`.
    fn add_scalar(&mut self, text: String, inner_key: Option<usize>) -> usize {
        let (index, entry) = (self.scalars.len(), self.entries.len() - 1);
        self.scalars.push(Scalar { text: without_payloads(text), entry, inner_key });
        if inner_key.is_none() {
            self.add_value(index);
        }
        index
    }

    fn add_value(&mut self, scalar: usize) {
        self.values.push(scalar);
        if let Some(entry) = self.entries.last_mut() {
            entry.values.end = self.values.len();
        }
    }

    /// The key nearest to a value of the last entry.
    fn key_of(&self, inner_key: Option<usize>) -> &str {
        let entry = || self.entries.last().map_or("", |entry| entry.key.as_str());
        let path = inner_key.map_or_else(entry, |inner| &self.inner_keys[inner]);
        path.rsplit('.').next().unwrap_or(path)
    }

    /// Runs `read`, and takes back what it added unless it succeeds.
    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> bool) -> bool {
        let (entries, scalars, values) =
            (self.entries.len(), self.scalars.len(), self.values.len());
        let mentions = self.mentions.len();
        let succeeded = read(self);
        if !succeeded {
            self.entries.truncate(entries);
            self.scalars.truncate(scalars);
            self.values.truncate(values);
            self.mentions.truncate(mentions);
        }
        succeeded
    }

    fn warn(&mut self, source: &str, at: usize, reason: &str) {
        self.problem.get_or_insert_with(|| Problem {
            line: Lines::new(source).at(at),
            message: format!("invalid frontmatter: {}", one_line(reason)),
        });
    }
}

fn kept_key(key: &str) -> String {
    one_line(&key[..byte_offset(key, KEY_CHARS)])
}
