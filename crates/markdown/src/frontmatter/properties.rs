//! Reads the `key:: value` lines that open a page of Logseq. They stay part of the body, which is
//! where their links are found.

use super::Frontmatter;
use crate::{frontmatter::keys::is_list, position::lines};

pub(super) fn read(frontmatter: &mut Frontmatter, source: &str, body: usize) {
    let mut at = body;
    for line in lines(&source[body..]) {
        let Some((key, value)) = property(line) else { return };
        frontmatter.add_entry(key, at);
        for item in value.split(|letter| letter == ',' && is_list(key)) {
            let item = item.replace("[[", "").replace("]]", "");
            frontmatter.add_scalar(item.trim().to_owned(), None);
        }
        at += line.len();
    }
}

/// The key of the property that opens `text`, and what follows it.
pub(crate) fn property(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter))?;
    let (key, rest) = text.split_at(end);
    (!key.is_empty()).then_some((key, rest.strip_prefix(":: ")?))
}
