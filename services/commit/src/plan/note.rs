//! The Markdown of a remembered note, and its path.

use commonplace_catalog::relative_path;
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
    let date = created.strftime("%F");
    format!("{folder}{}{date}-{number}.md", if folder.is_empty() { "" } else { "/" })
}

/// The frontmatter repeats nothing of `text`, so that an edit finds any part of it exactly once.
pub(super) fn source(text: &str, topic: Option<&str>, created: Timestamp) -> String {
    let quoted = topic.map(quoted);
    let title = quoted.as_deref().unwrap_or("Note");
    let topic = quoted.as_ref().map(|topic| format!("topic: {topic}\n")).unwrap_or_default();
    format!(
        "---\ntype: {}\ntitle: {title}\n{topic}created: {created:.0}\n---\n{text}\n",
        FactKey::KIND
    )
}

/// The `source` of the note at `address`, with `superseded` added under `supersedes`, and `topic` to its topics.
///
/// It only adds. `None` if the frontmatter is no longer in a form that this wrote, and so cannot be added to safely.
pub(super) fn amended(
    source: &str,
    address: &Address,
    superseded: &[&Address],
    topic: Option<&str>,
) -> Option<String> {
    let mut lines: Vec<_> = source.split_inclusive('\n').map(String::from).collect();
    let is_fence = |line: &String| line.trim_start_matches('\u{feff}').trim_end() == "---";
    let ending =
        if lines.first().filter(|line| is_fence(line))?.ends_with("\r\n") { "\r\n" } else { "\n" };
    let closing = 1 + lines[1..].iter().position(is_fence)?;
    let find = |lines: &[String], is_key: &dyn Fn(&str) -> bool| {
        let entry = |at: usize| {
            lines[at].split_once(':').filter(|(key, _)| !key.starts_with([' ', '#']) && is_key(key))
        };
        (1..closing).find_map(|at| Some((at, entry(at)?.1.trim().to_owned())))
    };

    let mut added = String::new();
    if let Some(topic) = topic.map(quoted) {
        match find(&lines, &|key| key == "topic") {
            Some((at, old)) => {
                let listed = old.strip_circumfix('[', ']');
                let old = Some(listed.unwrap_or(&old))
                    .filter(|it| it.starts_with('\'') && it.ends_with('\''))?;
                lines[at] = format!("topic: [{old}, {topic}]{ending}");
            }
            None => added += &format!("topic: {topic}{ending}"),
        }
    }
    // Of all forms of link, only a relative path can lead to no other document than this one.
    let link =
        |old: &&Address| LinkKind::Path.encode(&relative_path(address.folder(), old.as_str()));
    let items = |indent: &str| {
        String::from_iter(
            superseded.iter().map(|old| format!("{indent}- \"{}\"{ending}", link(old))),
        )
    };
    match find(&lines, &|key| Relation::of_key(key) == Relation::Supersedes) {
        _ if superseded.is_empty() => {}
        Some((at, value)) if value.is_empty() => {
            let first_item =
                lines[at + 1..closing].iter().find(|line| line.trim_start().starts_with("- "));
            let items = items(first_item.and_then(|line| line.split('-').next()).unwrap_or("  "));
            lines[at] += &items;
        }
        Some(_) => return None,
        None => added += &format!("supersedes:{ending}{}", items("  ")),
    }
    lines.insert(closing, added);
    Some(lines.concat())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
