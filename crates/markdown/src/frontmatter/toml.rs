//! Reads TOML frontmatter, as Hugo and Zola have it. The parser goes on after an error.

use std::ops::Range;

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::Frontmatter;
use crate::{link::Quoting, position::with_line_feeds};

pub(super) fn read(frontmatter: &mut Frontmatter, source: &str, range: Range<usize>) {
    let text = with_line_feeds(&source[range.clone()]);
    let (table, errors) = DeTable::parse_recoverable(&text);
    let mut reader = Reader { frontmatter, source, range };
    if let Some(error) = errors.first() {
        let at = reader.in_source(error.span().unwrap_or_default()).start;
        reader.frontmatter.warn(source, at, error.message());
    }
    for (key, value) in table.get_ref() {
        // Zola keeps `tags` in this table.
        let taxonomies = value.get_ref().as_table().filter(|_| key.get_ref() == "taxonomies");
        let entries = taxonomies.map_or_else(|| vec![(key, value)], |table| table.iter().collect());
        for (key, value) in entries {
            reader.frontmatter.add_entry(key.get_ref(), reader.in_source(key.span()).start);
            reader.read(value, None);
        }
    }
    frontmatter.mentions.sort_by_key(|mention| mention.at);
}

struct Reader<'a> {
    frontmatter: &'a mut Frontmatter,
    source: &'a str,
    range: Range<usize>,
}

impl Reader<'_> {
    /// The parser limits nesting, which bounds this function's recursion.
    fn read(&mut self, value: &Spanned<DeValue<'_>>, inner_key: Option<usize>) {
        let range = self.in_source(value.span());
        let written = &self.source[range.clone()];
        match value.get_ref() {
            DeValue::Array(items) => items.iter().for_each(|item| self.read(item, inner_key)),
            DeValue::Table(table) => {
                for (key, value) in table {
                    let key = self.frontmatter.add_inner_key(inner_key, key.get_ref());
                    self.read(value, Some(key));
                }
            }
            DeValue::String(text) if written.starts_with(['"', '\'']) => {
                let quoting =
                    if written.starts_with('"') { Quoting::Double } else { Quoting::TomlLiteral };
                self.frontmatter.find_links(self.source, range, text, quoting, inner_key);
                self.frontmatter.add_scalar(text.to_string(), inner_key);
            }
            _ => _ = self.frontmatter.add_scalar(written.to_owned(), inner_key),
        }
    }

    fn in_source(&self, span: Range<usize>) -> Range<usize> {
        let place =
            |at: usize| self.source.floor_char_boundary(self.range.end.min(self.range.start + at));
        place(span.start)..place(span.end.max(span.start))
    }
}
