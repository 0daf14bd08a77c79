//! The frontmatter fields that mean something here.

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use crate::compiled::Problem;
use crate::frontmatter::Layout;
use crate::link::Mention;
use crate::name::{one_line, section_name, tag_name};
use crate::summary::{shorten, without};
use crate::yaml::Yaml;

/// Every string is on one line, and empty when the field is absent.
#[derive(Default)]
pub(crate) struct Fields {
    pub(crate) kind: String,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) status: String,
    pub(crate) grain: String,
    pub(crate) stale_after: Option<Timestamp>,
    pub(crate) tags: Vec<String>,
    pub(crate) aliases: Vec<String>,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) has_type: bool,
    pub(crate) is_unreadable: bool,
    pub(crate) problem: Option<Problem>,
}

impl Fields {
    pub(crate) fn read(source: &str, layout: &Layout) -> Self {
        match layout.yaml.clone().map(|range| Yaml::parse(source, range)) {
            Some(Ok(yaml)) => Self::from_yaml(yaml),
            Some(Err(bad)) => Self::unreadable(bad.line, &one_line(&bad.reason)),
            None if layout.unclosed => Self::unreadable(1, "no closing `---` line"),
            None => Self::default(),
        }
    }

    fn unreadable(line: u32, reason: &str) -> Self {
        let message = format!("invalid YAML frontmatter: {reason}");
        Self { is_unreadable: true, problem: Some(Problem { line, message }), ..Self::default() }
    }

    fn from_yaml(yaml: Yaml<'_>) -> Self {
        let text = |key| one_line(&yaml.values(key).join(", "));
        let written_type = text("type");
        // Note editors make a status a link to a note of that name.
        let mut status = one_line(&text("status").replace("[[", "").replace("]]", ""));
        if status == "-" || ["stable", "current"].iter().any(|s| status.eq_ignore_ascii_case(s)) {
            status.clear();
        }
        let deadline = text("stale_after");
        let stale_after = parse_deadline(&deadline);
        let is_bad = stale_after.is_none() && !deadline.is_empty();
        let problem = yaml.entry("stale_after").filter(|_| is_bad).map(|entry| Problem {
            line: entry.line,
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
            tags: distinct(yaml.values("tags").into_iter().flat_map(split_tags).map(tag_name)),
            aliases: distinct(yaml.values("aliases").into_iter().map(one_line)),
            has_type: !written_type.is_empty(),
            is_unreadable: false,
            problem,
            mentions: yaml.mentions,
        }
    }
}

/// People put several tags in one scalar as `clay, glaze` or `#clay #glaze`.
fn split_tags(scalar: &str) -> impl Iterator<Item = &str> {
    scalar.split(',').flat_map(|part| part.split(" #"))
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
