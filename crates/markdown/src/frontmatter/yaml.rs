//! Reads YAML from the parser's events. No tree is built and no alias is copied, so time and memory
//! follow the length of the text whatever its nesting.

use std::{collections::HashMap, ops::Range};

use commonplace_types::byte_offset;
use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use super::{
    Frontmatter,
    entries::{comment_start, list_item},
};
use crate::{link::Quoting, position::lines};

/// Stands for a `#` that YAML would take for a comment. YAML allows this character, and Unicode reserves it for
/// a program's own use. The parser counts characters, so no position moves.
const HIDDEN_HASH: &str = "\u{fdd0}";

/// Adds the entries at `range`, and tells whether they are valid YAML. If not, it adds nothing.
///
/// In `tags: [a] #todo` only a comment is valid. That is tried for one entry at a time, since it
/// would also cut `order #12` short in the others.
pub(super) fn read(
    frontmatter: &mut Frontmatter,
    source: &str,
    range: Range<usize>,
    is_one_entry: bool,
) -> bool {
    let written = &source[range.clone()];
    let mut parse = |text: &str| {
        frontmatter.attempt(|frontmatter| {
            let (start, open, anchors) = (range.start, Vec::new(), HashMap::new());
            let mut reader = Reader { frontmatter, source, start, open, anchors, cursor: (0, 0) };
            Parser::new_from_str(text)
                .all(|event| event.is_ok_and(|(event, span)| reader.read(event, span)))
        })
    };
    match with_hashes_hidden(written) {
        Some(hidden) => parse(&hidden) || is_one_entry && parse(written),
        None => parse(written),
    }
}

/// `yaml` with every `#` hidden that is text to its writer; `None` if YAML agrees about them all.
fn with_hashes_hidden(yaml: &str) -> Option<String> {
    if !yaml.contains('#') {
        return None;
    }
    let mut hidden = String::with_capacity(yaml.len());
    let mut lines = lines(yaml).peekable();
    while let Some(line) = lines.next() {
        let (text, comment) = line.split_at(comment_start(line).unwrap_or(line.len()));
        // In `tags: #all` above a list, the value is the list.
        let heads_list = text.split_once('#').is_some_and(|(key, _)| key.trim_end().ends_with(':'))
            && lines.peek().is_some_and(|next| list_item(next.trim_start()).is_some());
        hidden.extend([&text.replace('#', if heads_list { "#" } else { HIDDEN_HASH }), comment]);
    }
    (hidden != yaml).then_some(hidden)
}

/// A collection that has started and not ended.
struct Open {
    is_mapping: bool,
    /// The nearest key, if this is or lies in a mapping below the top one.
    inner_key: Option<usize>,
    children: usize,
    anchor: usize,
    first_value: usize,
}

enum Anchored {
    Scalar(usize),
    List(Range<usize>),
}

struct Reader<'a> {
    frontmatter: &'a mut Frontmatter,
    source: &'a str,
    /// Where the parsed text starts in the source.
    start: usize,
    open: Vec<Open>,
    anchors: HashMap<usize, Anchored>,
    /// The parser counts characters; this is the last one converted, and its byte.
    cursor: (usize, usize),
}

impl Reader<'_> {
    /// False if the text is not a mapping.
    fn read(&mut self, event: Event<'_>, span: Span) -> bool {
        let is_key = self.open.last().is_some_and(|open| open.is_mapping && open.children % 2 == 0);
        let starts_node = matches!(
            event,
            Event::Scalar(..)
                | Event::Alias(_)
                | Event::SequenceStart(..)
                | Event::MappingStart(..)
        );
        if starts_node && is_key {
            self.add_key(if let Event::Scalar(key, ..) = &event { key } else { "" }, span);
        }
        if starts_node && let Some(parent) = self.open.last_mut() {
            parent.children += 1;
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if is_null(&text) => {}
            Event::Scalar(..) | Event::SequenceStart(..) if self.open.is_empty() => return false,
            Event::Scalar(text, style, anchor, _) if !is_key => {
                let text = if text.contains(HIDDEN_HASH) {
                    text.replace(HIDDEN_HASH, "#")
                } else {
                    text.into_owned()
                };
                self.find_links(&text, style, span);
                let index = self.frontmatter.add_scalar(text, self.inner_key());
                self.remember(anchor, Anchored::Scalar(index));
            }
            Event::Alias(anchor) if !is_key => self.follow(anchor),
            Event::SequenceStart(anchor, _) => self.enter(false, anchor),
            Event::MappingStart(anchor, _) => self.enter(true, anchor),
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(open) = self.open.pop().filter(|open| !open.is_mapping) {
                    let values = open.first_value..self.frontmatter.values.len();
                    self.remember(open.anchor, Anchored::List(values));
                }
            }
            _ => {}
        }
        true
    }

    fn add_key(&mut self, key: &str, span: Span) {
        let key = &key.replace(HIDDEN_HASH, "#");
        if let [.., parent, mapping] = &mut self.open[..] {
            mapping.inner_key = Some(self.frontmatter.add_inner_key(parent.inner_key, key));
        } else {
            let at = self.byte(span.start.index());
            self.frontmatter.add_entry(key, at);
        }
    }

    fn inner_key(&self) -> Option<usize> {
        self.open.last()?.inner_key
    }

    fn enter(&mut self, is_mapping: bool, anchor: usize) {
        let (inner_key, first_value) = (self.inner_key(), self.frontmatter.values.len());
        self.open.push(Open { is_mapping, inner_key, children: 0, anchor, first_value });
    }

    fn remember(&mut self, anchor: usize, node: Anchored) {
        if anchor != 0 {
            self.anchors.insert(anchor, node);
        }
    }

    /// An alias to a list counts only as a key's whole value: inside a list it could multiply.
    fn follow(&mut self, anchor: usize) {
        let is_own_value = self.inner_key().is_none();
        match (self.anchors.get(&anchor), self.frontmatter.entries.last_mut()) {
            (Some(&Anchored::Scalar(index)), _) if is_own_value => {
                self.frontmatter.add_value(index)
            }
            (Some(Anchored::List(values)), Some(entry)) if self.open.len() == 1 => {
                entry.values = values.clone();
            }
            _ => {}
        }
    }

    fn find_links(&mut self, text: &str, style: ScalarStyle, span: Span) {
        let (at, end) = (self.byte(span.start.index()), self.byte(span.end.index()));
        let quoting = match style {
            ScalarStyle::Plain => Quoting::Plain,
            ScalarStyle::SingleQuoted => Quoting::Single,
            ScalarStyle::DoubleQuoted => Quoting::Double,
            ScalarStyle::Literal | ScalarStyle::Folded => Quoting::None,
        };
        // Without quotes, YAML reads `[[Kiln]]` as a list in a list.
        let may_be_bare = style == ScalarStyle::Plain && self.open.len() > 2;
        if may_be_bare && self.source[..at].ends_with("[[") && self.source[end..].starts_with("]]")
        {
            return self.frontmatter.add_wikilink(self.source, at..end, None);
        }
        self.frontmatter.find_links(self.source, at..end, text, quoting, self.inner_key());
    }

    /// The byte of the source at which this character of the parsed text stands.
    fn byte(&mut self, character: usize) -> usize {
        let (known, byte) = self.cursor;
        let rest = &self.source[self.start + byte..];
        let byte = byte + byte_offset(rest, character.saturating_sub(known));
        self.cursor = (character.max(known), byte);
        self.start + byte
    }
}

pub(crate) fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}

/// The text that stands for this between double quotes.
pub(super) fn unescape(double_quoted: &str) -> Option<String> {
    let scalar = format!("\"{double_quoted}\"");
    Parser::new_from_str(&scalar).map_while(Result::ok).find_map(|(event, _)| match event {
        Event::Scalar(text, ..) => Some(text.into_owned()),
        _ => None,
    })
}
