//! The Markdown of a remembered note, and its path.

use commonplace_markdown::{FactKey, LinkKind, Relation, section_name};
use commonplace_types::{Address, byte_offset};
use jiff::Timestamp;

const MAX_FOLDER_CHARACTERS: usize = 40;

/// A path such as `deploys/2031-03-04-17.md`.
///
/// It holds no word of the fact, since a redaction erases texts and cannot erase the paths in history.
pub(super) fn path(topic: Option<&str>, created: Timestamp, number: i64) -> String {
    let folder = topic.map(section_name).unwrap_or_default().replace('_', "-");
    let folder = &folder[..byte_offset(&folder, MAX_FOLDER_CHARACTERS)];
    let date = created.to_string();
    let date = date.split('T').next().unwrap_or_default();
    format!("{folder}{}{date}-{number}.md", if folder.is_empty() { "" } else { "/" })
}

/// The frontmatter repeats nothing of `text`, so that an edit finds any part of it exactly once.
pub(super) fn source(text: &str, topic: Option<&str>, created: Timestamp) -> String {
    let quoted = topic.map(|topic| format!("'{}'", topic.replace('\'', "''")));
    let title = quoted.as_deref().unwrap_or("Note");
    let topic = quoted.as_ref().map(|topic| format!("topic: {topic}\n")).unwrap_or_default();
    format!(
        "---\ntype: {}\ntitle: {title}\n{topic}created: {created:.0}\n---\n{text}\n",
        FactKey::KIND
    )
}

/// The `source` of the note at `address`, with exactly `superseded` under `supersedes`. `None` if its
/// frontmatter is not YAML.
pub(super) fn superseding(
    source: &str,
    address: &Address,
    superseded: &[&Address],
) -> Option<String> {
    let mut lines = source.split_inclusive('\n');
    let fence =
        lines.next().filter(|line| line.trim_start_matches('\u{feff}').trim_end() == "---")?;
    let ending = &fence[fence.trim_end_matches(['\r', '\n']).len()..];
    let (mut changed, mut is_in_old_list) = (fence.to_owned(), false);
    let closing = loop {
        let line = lines.next()?;
        if line.trim_end() == "---" {
            break line;
        }
        if !line.starts_with([' ', '\t', '-']) {
            let key = line.split(':').next().unwrap_or_default();
            is_in_old_list = Relation::of_key(key) == Relation::Supersedes;
        }
        changed += if is_in_old_list { "" } else { line };
    };
    changed.extend(["supersedes:", ending]);
    for old in superseded {
        // Of all forms of link, only a relative path can lead to no other document than this one.
        let path = commonplace_catalog::relative_path(address.folder(), old.as_str());
        changed.extend(["  - \"", &LinkKind::Path.encode(&path), "\"", ending]);
    }
    changed.extend([closing].into_iter().chain(lines));
    Some(changed)
}
