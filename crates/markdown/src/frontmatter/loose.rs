//! Reads an entry that is not valid YAML, taking its value as the text that was written.

use super::{
    Frontmatter,
    entries::{WrittenEntry, comment_start, list_item},
};
use crate::{
    frontmatter::keys::is_list,
    link::{Quoting, Relation},
    position::lines,
    summary::shorten,
};

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

pub(super) fn read(frontmatter: &mut Frontmatter, source: &str, entry: &WrittenEntry) {
    let key = unquoted(&source[entry.key.clone()]);
    frontmatter.add_entry(&key, entry.key.start);
    let (mut values, mut strays) = (Vec::<String>::new(), Vec::new());
    let (mut at, mut is_block) = (entry.value, false);
    for (number, whole) in lines(&source[entry.value..entry.lines.end]).enumerate() {
        let is_first = number == 0 && !key.is_empty();
        // The key's line is searched whole, so that a value that opens with `#` is no comment.
        let from = if is_first { entry.key.start } else { at };
        let end = at + whole.len();
        let end = comment_start(&source[from..end]).map_or(end, |comment| at.max(from + comment));
        let line = source[at..end].trim();
        frontmatter.find_wikilinks(source, at..end, Quoting::None);

        let continues = is_block
            || whole.starts_with(char::is_whitespace)
            || values.last().is_some_and(|value| may_wrap(&key, value));
        if is_first && matches!(line, "|" | "|-" | "|+" | ">" | ">-" | ">+") {
            is_block = true;
        } else if line.is_empty() {
        } else if let Some(item) =
            list_item(line).filter(|_| !is_first && !is_block && !key.is_empty())
        {
            values.push(item.trim_start().to_owned());
        } else if key.is_empty() || !is_first && !continues {
            frontmatter.warn(
                source,
                at,
                &format!("\"{}\" is not a `key: value` line", shorten(line)),
            );
            strays.push(line);
        } else if let Some(value) = values.last_mut() {
            value.extend([" ", line]);
        } else {
            values.push(line.to_owned());
        }
        at += whole.len();
    }

    for value in &values {
        if frontmatter.relation() != Relation::Mentions && !value.contains("[[") {
            let range = entry.value..entry.lines.end;
            frontmatter.add_related(source, range, &unquoted(value), Quoting::None);
        }
        if is_list(&key) && value.starts_with('[') {
            let items = value.split(['[', ']', ',']).map(str::trim).filter(|item| !item.is_empty());
            items.for_each(|item| _ = frontmatter.add_scalar(unquoted(item), None));
        } else {
            frontmatter.add_scalar(unquoted(value), None);
        }
    }
    // They belong to no field, but can still be searched for.
    for line in strays {
        frontmatter.add_entry("", entry.lines.end);
        frontmatter.add_scalar(line.to_owned(), None);
    }
}

/// Whether a line without indentation or key goes on with `value`: that is a sentence, or still in quotes.
fn may_wrap(key: &str, value: &str) -> bool {
    !is_list(key) && (value.contains(' ') || value.starts_with(['"', '\'']))
}

/// `value` without the quotes around the whole of it, even if they are unpaired or hold more.
fn unquoted(value: &str) -> String {
    // JSON reads the escapes that YAML refuses, such as the halves of an emoji.
    if value.starts_with('"')
        && let Ok(text) = serde_json::from_str(value)
    {
        return text;
    }
    let inside = QUOTES.iter().find_map(|&(opening, closing)| {
        let rest = value.strip_prefix(opening)?;
        // In `"Raku" and "Salt"` the first quote closes after a word, and encloses only that.
        let closes_early = rest.split_once(closing).is_some_and(|(before, after)| {
            !before.ends_with(' ') && after.starts_with(|next: char| !next.is_alphanumeric())
        });
        (!closes_early).then(|| rest.trim_suffix(closing))
    });
    inside.unwrap_or(value).to_owned()
}
