//! The places where a body can be cut without breaking its Markdown.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use crate::{
    parser::events,
    position::{line_start, with_line_feeds},
};

/// What a block starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Heading,
    Paragraph,
    /// A list item, up to its first nested block on a line of its own.
    Item,
    /// A table's header and the rule under it.
    TableHead,
    TableRow,
    Code,
    Html,
}

/// Whole lines of a body, with the blank lines that follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub kind: BlockKind,
    /// Where it lies in the text given, in bytes.
    pub bytes: Range<usize>,
}

/// Divides a body, or one section of it, into blocks that join to the whole text.
pub fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut line_end = 0;
    for (event, range) in events(&with_line_feeds(text)) {
        let Event::Start(tag) = event else { continue };
        // A list item's range may start at the line break before it.
        let at = text.len() - text[range.start..].trim_ascii_start().len();
        let Some(kind) = kind_of(&tag).filter(|_| at >= line_end) else { continue };
        let start = blocks.last_mut().map_or(0, |last| {
            last.bytes.end = line_start(text, at);
            last.bytes.end
        });
        blocks.push(Block { kind, bytes: start..text.len() });
        let rest = memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..]);
        line_end = rest.map_or(usize::MAX, |length| at + length + 1);
    }
    if blocks.is_empty() && !text.is_empty() {
        blocks.push(Block { kind: BlockKind::Paragraph, bytes: 0..text.len() });
    }
    blocks
}

fn kind_of(tag: &Tag<'_>) -> Option<BlockKind> {
    match tag {
        Tag::Heading { .. } => Some(BlockKind::Heading),
        Tag::Paragraph => Some(BlockKind::Paragraph),
        Tag::Item => Some(BlockKind::Item),
        Tag::TableHead => Some(BlockKind::TableHead),
        Tag::TableRow => Some(BlockKind::TableRow),
        Tag::CodeBlock(_) => Some(BlockKind::Code),
        Tag::HtmlBlock => Some(BlockKind::Html),
        _ => None,
    }
}
