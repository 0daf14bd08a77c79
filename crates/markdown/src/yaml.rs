//! Reads frontmatter from the parser's events. No tree is built and no alias is copied, so time
//! and memory follow the length of the text whatever its nesting.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use crate::link::{LinkKind, Mention, Site, wikilink_target};
use crate::position::{byte_offset, lines, narrow};

/// Why the frontmatter cannot be read, with the line in the document.
pub(crate) struct BadYaml {
    pub(crate) line: u32,
    pub(crate) reason: String,
}

/// A top-level key whose value is a scalar or a list of them.
pub(crate) struct Entry<'a> {
    key: Cow<'a, str>,
    pub(crate) line: u32,
    values: Range<usize>,
}

/// The top-level mapping, and the wikilinks in values at any depth.
#[derive(Default)]
pub(crate) struct Yaml<'a> {
    entries: Vec<Entry<'a>>,
    /// The entries' values, as positions in `scalars`, which is how an alias shares one.
    values: Vec<usize>,
    scalars: Vec<Cow<'a, str>>,
    pub(crate) mentions: Vec<Mention>,
}

impl<'a> Yaml<'a> {
    /// Parses the `yaml` bytes of `source`, which start on its second line.
    pub(crate) fn parse(source: &'a str, yaml: Range<usize>) -> Result<Self, BadYaml> {
        let text = &source[yaml.clone()];
        let mut reader = Reader { text, start: yaml.start, ..Reader::default() };
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| BadYaml {
                line: narrow(error.marker().line().min(lines(text).count()) + 1),
                reason: error.info().to_owned(),
            })?;
            reader.read(event, span)?;
        }
        Ok(reader.yaml)
    }

    /// The last entry with this key, in any letter case.
    pub(crate) fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))
    }

    /// The scalars of `key` as written. One that aliases repeat comes once.
    pub(crate) fn values(&self, key: &str) -> Vec<&str> {
        let values = self.entry(key).map_or(&[][..], |entry| &self.values[entry.values.clone()]);
        let mut seen = HashSet::new();
        let distinct = values.iter().filter(|&&index| values.len() == 1 || seen.insert(index));
        distinct.map(|&index| &*self.scalars[index]).collect()
    }
}

/// A collection that has started and not ended.
struct Open {
    is_mapping: bool,
    /// Whether it lies in a mapping below the top one, where no scalar is a field's value.
    is_nested: bool,
    children: usize,
    anchor: usize,
    first_value: usize,
}

enum Anchored {
    Scalar(usize),
    List(Range<usize>),
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    start: usize,
    yaml: Yaml<'a>,
    open: Vec<Open>,
    anchors: HashMap<usize, Anchored>,
    /// The parser counts characters; this is the last one converted, and its byte.
    cursor: (usize, usize),
}

impl<'a> Reader<'a> {
    fn read(&mut self, event: Event<'a>, span: Span) -> Result<(), BadYaml> {
        let line = narrow(span.start.line() + 1);
        let is_key = self.open.last().is_some_and(|open| open.is_mapping && open.children % 2 == 0);
        let starts_node = matches!(
            event,
            Event::Scalar(..)
                | Event::Alias(_)
                | Event::SequenceStart(..)
                | Event::MappingStart(..)
        );
        if starts_node && is_key && self.open.len() == 1 {
            let key = if let Event::Scalar(key, ..) = &event { key.clone() } else { "".into() };
            let first = self.yaml.values.len();
            self.yaml.entries.push(Entry { key, line, values: first..first });
        }
        if starts_node && let Some(parent) = self.open.last_mut() {
            parent.children += 1;
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if is_null(&text) => {}
            Event::Scalar(..) | Event::SequenceStart(..) if self.open.is_empty() => {
                return Err(BadYaml { line, reason: "expected `key: value` lines".to_owned() });
            }
            Event::Scalar(text, style, anchor, _) if !is_key => {
                self.find_wikilinks(&text, style, span);
                let index = self.yaml.scalars.len();
                self.yaml.scalars.push(text);
                self.remember(anchor, Anchored::Scalar(index));
                self.add_value(index);
            }
            Event::Alias(anchor) if !is_key => self.follow(anchor),
            Event::SequenceStart(anchor, _) => self.enter(false, anchor),
            Event::MappingStart(anchor, _) => self.enter(true, anchor),
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(open) = self.open.pop().filter(|open| !open.is_mapping) {
                    let values = open.first_value..self.yaml.values.len();
                    self.remember(open.anchor, Anchored::List(values));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, is_mapping: bool, anchor: usize) {
        let is_nested = self.open.last().is_some_and(|parent| parent.is_nested || is_mapping);
        let first_value = self.yaml.values.len();
        self.open.push(Open { is_mapping, is_nested, children: 0, anchor, first_value });
    }

    fn remember(&mut self, anchor: usize, node: Anchored) {
        if anchor != 0 {
            self.anchors.insert(anchor, node);
        }
    }

    /// An alias to a list counts only as a key's whole value: inside a list it could multiply.
    fn follow(&mut self, anchor: usize) {
        match (self.anchors.get(&anchor), self.yaml.entries.last_mut()) {
            (Some(&Anchored::Scalar(index)), _) => self.add_value(index),
            (Some(Anchored::List(values)), Some(entry)) if self.open.len() == 1 => {
                entry.values = values.clone();
            }
            _ => {}
        }
    }

    fn add_value(&mut self, index: usize) {
        if self.open.last().is_some_and(|open| !open.is_nested)
            && let Some(entry) = self.yaml.entries.last_mut()
        {
            self.yaml.values.push(index);
            entry.values.end = self.yaml.values.len();
        }
    }

    /// Looks in the scalar's source rather than its value, so that a move can rewrite it there.
    fn find_wikilinks(&mut self, value: &str, style: ScalarStyle, span: Span) {
        // Without quotes, YAML reads `[[Kiln]]` as a list in a list.
        let may_be_bare = style == ScalarStyle::Plain && self.open.len() > 2;
        if !may_be_bare && !value.contains("[[") {
            return;
        }
        let (mut at, end) = (self.byte(span.start.index()), self.byte(span.end.index()));
        if may_be_bare && self.text[..at].ends_with("[[") && self.text[end..].starts_with("]]") {
            return self.add_wikilink(at..end, None);
        }
        // The span of a quoted scalar runs on over a comment behind it.
        for _ in value.matches("]]") {
            let Some(length) = self.text.get(at..end).and_then(|rest| rest.find("]]")) else {
                return;
            };
            if let Some(opening) = self.text[at..at + length].rfind("[[") {
                self.add_wikilink(at + opening + 2..at + length, Some(style));
            }
            at += length + 2;
        }
    }

    /// `style` is that of the scalar which holds the brackets, if one does.
    fn add_wikilink(&mut self, inside: Range<usize>, style: Option<ScalarStyle>) {
        let Some(range) = wikilink_target(self.text, inside.clone()) else { return };
        let written = &self.text[range.clone()];
        let target = match style {
            Some(ScalarStyle::SingleQuoted) => Some(written.replace("''", "'")),
            Some(ScalarStyle::DoubleQuoted) if written.contains('\\') => unescape(written),
            _ => Some(written.to_owned()),
        };
        let Some(target) = target else { return };
        let (at, end) = (self.start + range.start, self.start + range.end);
        let whole = self.start + inside.start - 2..self.start + inside.end + 2;
        let site = match style {
            Some(style) => Site::InScalar(at..end, style),
            None => Site::Unquoted { target: at..end, whole },
        };
        self.yaml.mentions.push(Mention { kind: LinkKind::Wiki, target, at, site });
    }

    fn byte(&mut self, character: usize) -> usize {
        let (known, byte) = self.cursor;
        let byte = byte + byte_offset(&self.text[byte..], character.saturating_sub(known));
        self.cursor = (character.max(known), byte);
        byte
    }
}

pub(crate) fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}

fn unescape(double_quoted: &str) -> Option<String> {
    let scalar = format!("\"{double_quoted}\"");
    Parser::new_from_str(&scalar).map_while(Result::ok).find_map(|(event, _)| match event {
        Event::Scalar(text, ..) => Some(text.into_owned()),
        _ => None,
    })
}
