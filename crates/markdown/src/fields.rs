//! A document's fields, such as its title and tags, as its frontmatter gives them.

use std::collections::HashSet;

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::Offset,
};

use crate::{
    frontmatter::{Frontmatter, KEPT_KEYS, Layout, Problem},
    link::Mention,
    name::{one_line, section_name, tag_name},
    position::Lines,
    summary::{shorten, without},
};

/// Every string but `others` is on one line, and empty when the field is absent.
pub(crate) struct Fields {
    pub(crate) kind: String,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) status: String,
    pub(crate) grain: String,
    pub(crate) stale_after: Option<Timestamp>,
    pub(crate) tags: Vec<String>,
    pub(crate) aliases: Vec<String>,
    /// All the remaining values, as lines of `key<TAB>value`.
    pub(crate) others: String,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) has_type: bool,
    pub(crate) problem: Option<Problem>,
}

impl Fields {
    pub(crate) fn read(source: &str, layout: &Layout) -> Self {
        let frontmatter = Frontmatter::read(source, layout);
        let text = |key| one_line(&frontmatter.values(key).join(", "));
        // These are never prose, so after one of them even `#todo` is a comment.
        let word = |key| {
            let value = text(key);
            let is_comment = |&at: &usize| {
                value[..at].ends_with(' ') && !value[at + 1..].starts_with(char::is_numeric)
            };
            let comment = value.match_indices('#').map(|(at, _)| at).find(is_comment);
            let uncommented = value[..comment.unwrap_or(value.len())].trim_end();
            uncommented.trim_matches(['“', '”', '‘', '’']).to_owned()
        };
        // Jekyll's `tags: ruby web` are two, while `tags: wet clay` may be one. So a bare value
        // counts both whole and in its parts.
        let list = |keys: [_; 2], separator| {
            let mut values = Vec::new();
            for key in keys {
                let own = frontmatter.values(key);
                let is_bare =
                    frontmatter.entry(key).is_some_and(|it| has_bare_value(&source[it.at..]));
                values.extend(&own);
                if let ([only], true) = (&own[..], is_bare)
                    && (separator == ',' || !only.contains([',', '#']))
                {
                    values.extend(only.split(separator));
                }
            }
            values.into_iter()
        };

        let written_type = word("type");
        // Note editors make a status a link to a note of that name.
        let mut status = one_line(&word("status").replace("[[", "").replace("]]", ""));
        if status == "-" || ["stable", "current"].iter().any(|s| status.eq_ignore_ascii_case(s)) {
            status.clear();
        }
        let deadline = word("stale_after");
        let stale_after = parse_deadline(&deadline);
        let is_bad = stale_after.is_none() && !deadline.is_empty();
        let bad_deadline =
            frontmatter.entry("stale_after").filter(|_| is_bad).map(|entry| Problem {
                line: Lines::new(source).at(entry.at),
                message: format!(
                    "invalid stale_after \"{}\": expected 2031-03-04 or 2031-03-04T12:00:00Z",
                    shorten(&deadline)
                ),
            });
        Self {
            kind: section_name(&written_type),
            title: text("title"),
            // Sites put an icon there, whose markup would fill the whole summary.
            description: one_line(&without(&text("description"), "<img ", ">")),
            status,
            grain: text("grain"),
            stale_after,
            tags: distinct(list(["tags", "tag"], ' ').flat_map(split_tags).map(tag_name)),
            aliases: distinct(list(["aliases", "alias"], ',').map(one_line)),
            others: frontmatter.lines_without(&KEPT_KEYS),
            has_type: !written_type.is_empty(),
            problem: bad_deadline.or(frontmatter.problem),
            mentions: frontmatter.mentions,
        }
    }

    /// Adds the tags that are written in the body.
    pub(crate) fn add_tags(&mut self, tags: &[String]) {
        if !tags.is_empty() {
            let written = tags.iter().map(|tag| tag_name(tag));
            self.tags = distinct(std::mem::take(&mut self.tags).into_iter().chain(written));
        }
    }
}

/// Whether `entry` opens with a key and a value that is in neither quotes nor a list.
fn has_bare_value(entry: &str) -> bool {
    let value = entry.trim_start_matches(char::is_alphabetic).strip_prefix(':');
    value.is_some_and(|value| value.trim_start_matches(' ').starts_with(char::is_alphanumeric))
}

/// People put several tags in one scalar as `clay, glaze` or `#clay #glaze`.
fn split_tags(scalar: &str) -> impl Iterator<Item = &str> {
    scalar.split([',', '，', '、']).flat_map(|part| part.split(" #"))
}

fn distinct(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    values.filter(|value| !value.is_empty() && seen.insert(value.clone())).collect()
}

/// A time without an offset is UTC, and a bare date lasts until that day ends.
fn parse_deadline(text: &str) -> Option<Timestamp> {
    if text.is_empty() {
        return None;
    }
    // YAML allows a space before the offset.
    let text = text.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    if let Ok(instant) = text.parse() {
        return Some(instant);
    }
    let time = if text.len() > "2031-03-04".len() {
        text.parse().ok()?
    } else {
        text.parse::<Date>().ok()?.tomorrow().map_or(DateTime::MAX, DateTime::from)
    };
    Some(Offset::UTC.to_timestamp(time).unwrap_or(Timestamp::MAX))
}
