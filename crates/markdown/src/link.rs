//! What a link says, before anything is known of other documents.

use std::{borrow::Cow, ops::Range};

use commonplace_types::{percent_encode_where, strip_extension};
use percent_encoding::percent_decode_str;

/// How a link names its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LinkKind {
    /// An inline or reference link: a path.
    Path,
    /// A `[[wikilink]]`: the ending of a path.
    Wiki,
    /// A `resource` in frontmatter: a path from the document's folder, or from its bundle.
    Resource,
}

/// What a link says about the document that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// Nothing more than that it is mentioned.
    Mentions,
    /// The link stands under `supersedes`: this document takes the place of that one.
    Supersedes,
    /// The link stands under `superseded_by`: that document takes the place of this one.
    SupersededBy,
}

impl Relation {
    /// That of the links under a key of frontmatter, whatever its letter case and punctuation.
    pub fn of_key(key: &str) -> Self {
        let letters =
            key.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
        if letters.clone().eq(*b"supersedes") {
            Self::Supersedes
        } else if letters.eq(*b"supersededby") {
            Self::SupersededBy
        } else {
            Self::Mentions
        }
    }
}

/// A link that may lead to another document. URLs and images are not links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    /// How `target` is to be read.
    pub kind: LinkKind,
    /// What it says about its target.
    pub relation: Relation,
    /// As written, without label, fragment or query. Never empty.
    pub target: &'a str,
    /// The first line of the document, counted from 1, that has this link.
    pub line: u32,
}

impl<'a> Link<'a> {
    /// The target, percent-decoded.
    pub fn decoded(&self) -> Cow<'a, str> {
        percent_decode_str(self.target).decode_utf8_lossy()
    }

    /// Whether its author expects a document there: false for a file such as `plan.pdf`, and for
    /// a target that a site's templates fill in.
    pub fn expects_document(&self) -> bool {
        if self.kind == LinkKind::Resource && strip_extension(self.target).is_none() {
            return false;
        }
        let is_attachment = self.target.rsplit_once('.').is_some_and(|(_, extension)| {
            strip_extension(self.target).is_none()
                && extension.len() <= "excalidraw".len()
                && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && extension.bytes().any(|byte| byte.is_ascii_alphabetic())
        });
        !is_attachment && !["{{", "{%", "<%", "${"].iter().any(|mark| self.target.contains(mark))
    }
}

impl LinkKind {
    /// Writes `path` as a target of this kind, percent-encoding what Markdown would misread.
    pub fn encode(self, path: &str) -> String {
        let inner = path.len() - path.trim_start().len()..path.trim_end().len();
        percent_encode_where(path, |at, letter| match self {
            Self::Path => letter.is_whitespace() || "%#?:&()<>[]|`\"".contains(letter),
            Self::Resource if at == 0 => !is_plain_start(letter),
            Self::Resource => letter.is_whitespace() || "%#?:,[]{}'\"".contains(letter),
            Self::Wiki if letter == '%' => {
                path.as_bytes().get(at + 1).is_some_and(u8::is_ascii_hexdigit)
            }
            Self::Wiki => "#<[]|`".contains(letter) || !inner.contains(&at),
        })
    }
}

/// Whether a YAML value without quotes may start with `letter`.
fn is_plain_start(letter: char) -> bool {
    letter.is_alphanumeric() || "./_".contains(letter)
}

/// One occurrence of a link. Positions are bytes of the source.
pub(crate) struct Mention {
    pub(crate) kind: LinkKind,
    pub(crate) relation: Relation,
    pub(crate) target: String,
    pub(crate) at: usize,
    pub(crate) site: Site,
}

/// Where a link's target is written.
pub(crate) enum Site {
    /// Behind the first `](` from here on.
    Inline(usize),
    /// In the reference definition that starts here.
    Definition(usize),
    Wikilink(Range<usize>),
    /// In a frontmatter value.
    InValue(Range<usize>, Quoting),
    /// In a frontmatter value whose escapes hide where it is. It is not rewritten.
    Escaped,
    /// In a frontmatter value without quotes that is all link, and may need quotes once it is changed.
    Unquoted {
        target: Range<usize>,
        whole: Range<usize>,
    },
}

/// How a frontmatter value is written, which decides what must be escaped in it.
#[derive(Clone, Copy)]
pub(crate) enum Quoting {
    /// YAML without quotes.
    Plain,
    Single,
    Double,
    /// Between single quotes in TOML, which has no way to escape one.
    TomlLiteral,
    /// Taken as it stands.
    None,
}

/// The path of an inline or reference link's destination, unless it is a URL or has none.
pub(crate) fn destination_path(destination: &str) -> Option<&str> {
    let path = destination.split(['#', '?']).next()?;
    (!path.is_empty() && !is_url(path)).then_some(path)
}

pub(crate) fn is_url(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
    text.starts_with("//")
        || text.starts_with(|c: char| c.is_ascii_alphabetic()) && rest.starts_with(':')
}

/// Narrows what stands `inside` a wikilink's brackets to its target.
pub(crate) fn wikilink_target(text: &str, inside: Range<usize>) -> Option<Range<usize>> {
    // In a table the bar before a label is written `\|`.
    let written = text.get(inside.clone())?.split(['#', '|']).next()?.trim_end_matches('\\');
    let target = written.trim();
    let start = inside.start + written.len() - written.trim_start().len();
    let is_name = !target.is_empty() && !target.contains(['\n', '\r']) && !target.contains("://");
    is_name.then_some(start..start + target.len())
}
