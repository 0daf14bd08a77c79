//! Compiles one Markdown document, and reads and edits its text. No I/O, no async.
//!
//! [`Compiled::new`] parses a document once and keeps everything about it but the text. The other
//! entry points take the text: [`Compiled::slice`], [`blocks`], [`apply_edits`],
//! [`rewrite_links`] and [`merge`].

mod blocks;
mod body;
mod checkpoint;
mod compiled;
mod edit;
mod elided;
mod fact;
mod fields;
mod fingerprint;
mod frontmatter;
mod link;
mod listing;
mod merge;
mod name;
mod outline;
mod parser;
mod payload;
mod position;
mod recompiler;
mod rewrite;
mod section;
mod slice;
mod strings;
mod summary;
mod tags;
#[cfg(test)]
mod tests;

pub use blocks::{Block, BlockKind, blocks};
pub use compiled::Compiled;
pub use edit::{Edit, EditError, apply_edits, headings_for};
pub use elided::Elided;
pub use fact::FactKey;
pub use frontmatter::Problem;
pub use link::{Link, LinkKind, Relation};
pub use merge::merge;
pub use name::{fold, one_line, section_name, tag_name};
pub use parser::{TooMuchMarkup, check_markup};
pub use recompiler::Recompiler;
pub use rewrite::rewrite_links;
pub use section::Section;
pub use slice::{Matches, Slice, SliceRequest};
