//! Changing where links lead, in place.

use std::ops::Range;

use crate::{
    body::Body,
    fields::Fields,
    frontmatter::{Layout, is_null},
    link::{LinkKind, Quoting, Site},
};

/// Replaces the target of each link for which `new_target` has one, and changes no other byte.
///
/// `new_target` is given a link's kind and [target](crate::Link::target), and answers as
/// [`LinkKind::encode`] writes.
pub fn rewrite_links<'a>(
    source: &str,
    new_target: impl Fn(LinkKind, &str) -> Option<&'a str>,
) -> String {
    let layout = Layout::of(source);
    let mut mentions = Fields::read(source, &layout).mentions;
    mentions.append(&mut Body::scan(source, layout.body, false).mentions);
    let mut replacements: Vec<(Range<usize>, String)> = mentions
        .into_iter()
        .filter_map(|m| replacement(source, m.site, new_target(m.kind, &m.target)?))
        .collect();
    replacements.sort_by_key(|(range, _)| range.start);

    let mut rewritten = String::with_capacity(source.len());
    let mut copied = 0;
    for (range, target) in replacements {
        // Several references share one definition.
        if range.start >= copied {
            rewritten.push_str(&source[copied..range.start]);
            rewritten.push_str(&target);
            copied = range.end;
        }
    }
    rewritten.push_str(&source[copied..]);
    rewritten
}

fn replacement(source: &str, site: Site, target: &str) -> Option<(Range<usize>, String)> {
    let opening = match site {
        Site::Escaped => return None,
        Site::Wikilink(range) => return Some((range, target.to_owned())),
        Site::InValue(range, quoting) => return Some((range, escape(target, quoting))),
        Site::Unquoted { target: old, whole } if needs_quotes(target) => {
            let link =
                [&source[whole.start..old.start], target, &source[old.end..whole.end]].concat();
            return Some((whole, format!("'{}'", escape(&link, Quoting::Single))));
        }
        Site::Unquoted { target: old, .. } => return Some((old, target.to_owned())),
        Site::Inline(from) => from + source[from..].find("](")?,
        Site::Definition(from) => from + label_length(&source[from..])?,
    };
    let mut rest = source.get(opening + 2..)?.trim_start_matches([' ', '\t']);
    if rest.starts_with(['\r', '\n']) {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '>']);
    }
    let bracketed = rest.strip_prefix('<');
    let rest = bracketed.unwrap_or(rest);
    let start = source.len() - rest.len();
    let target = if bracketed.is_some() { target.replace("%20", " ") } else { target.to_owned() };
    Some((start..start + path_length(rest, bracketed.is_some()), target))
}

/// The bytes before a definition's `]:`.
fn label_length(definition: &str) -> Option<usize> {
    let mut is_escaped = false;
    definition.bytes().position(|byte| {
        let closes = byte == b']' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// The bytes of a destination before its fragment, query or end.
fn path_length(destination: &str, is_bracketed: bool) -> usize {
    let bytes = destination.as_bytes();
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match (byte, bytes.get(at + 1)) {
            (b'#' | b'?', _) | (b'\\', Some(b'#' | b'?')) => break,
            (b'\\', Some(next)) if next.is_ascii_punctuation() => at += 1,
            (b'&', Some(b'#')) if is_character_number(&bytes[at + 2..]) => at += 1,
            (b'>', _) if is_bracketed => break,
            _ if is_bracketed => {}
            (..=b' ', _) => break,
            (b')', _) if depth == 0 => break,
            (b')', _) => depth -= 1,
            (b'(', _) => depth += 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// Whether this follows the `&#` of a reference such as `&#32;`.
fn is_character_number(rest: &[u8]) -> bool {
    rest.iter().find(|byte| !byte.is_ascii_hexdigit() && !b"xX".contains(byte)) == Some(&b';')
}

fn needs_quotes(target: &str) -> bool {
    !target.starts_with(char::is_alphanumeric)
        || target.contains([',', ':', '{', '}'])
        || is_null(target)
}

fn escape(target: &str, quoting: Quoting) -> String {
    match quoting {
        Quoting::Single => target.replace('\'', "''"),
        Quoting::Double => target.replace('"', "\\\""),
        Quoting::Plain => target.replace(':', "%3A"),
        Quoting::TomlLiteral => target.replace('\'', "%27"),
        Quoting::None => target.to_owned(),
    }
}
