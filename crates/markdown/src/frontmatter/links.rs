//! Finds links in frontmatter. It looks in the source rather than in the values, so that a move can
//! rewrite them there.

use std::ops::Range;

use commonplace_types::strip_extension;

use super::{Frontmatter, yaml::unescape};
use crate::link::{LinkKind, Mention, Quoting, Relation, Site, destination_path, wikilink_target};

impl Frontmatter {
    /// Adds the links of the value `text`, which is written at `range`.
    pub(super) fn find_links(
        &mut self,
        source: &str,
        range: Range<usize>,
        text: &str,
        quoting: Quoting,
        inner_key: Option<usize>,
    ) {
        if text.contains("[[") {
            // The range of a quoted YAML scalar runs on over a comment behind it.
            let closings = source[range.clone()].match_indices("]]");
            let last = closings.take(text.matches("]]").count()).last();
            let end = last.map_or(range.start, |(at, _)| range.start + at + "]]".len());
            self.find_wikilinks(source, range.start..end, quoting);
        } else if self.relation() != Relation::Mentions && inner_key.is_none() {
            self.add_related(source, range, text, quoting);
        } else if self.key_of(inner_key) == "resource" {
            self.add_resource(source, range, text, quoting);
        }
    }

    pub(super) fn find_wikilinks(&mut self, source: &str, range: Range<usize>, quoting: Quoting) {
        let mut at = range.start;
        while let Some(length) = source[at..range.end].find("]]") {
            if let Some(opening) = source[at..at + length].rfind("[[") {
                self.add_wikilink(source, at + opening + 2..at + length, Some(quoting));
            }
            at += length + 2;
        }
    }

    /// `quoting` is that of the value which holds the brackets, if one does.
    pub(super) fn add_wikilink(
        &mut self,
        source: &str,
        inside: Range<usize>,
        quoting: Option<Quoting>,
    ) {
        let Some(range) = wikilink_target(source, inside.clone()) else { return };
        let written = &source[range.clone()];
        let target = match quoting {
            Some(Quoting::Single) => Some(written.replace("''", "'")),
            Some(Quoting::Double) if written.contains('\\') => unescape(written),
            _ => Some(written.to_owned()),
        };
        let Some(target) = target else { return };
        let at = range.start;
        let site = match quoting {
            Some(quoting) => Site::InValue(range, quoting),
            None => Site::Unquoted { target: range, whole: inside.start - 2..inside.end + 2 },
        };
        self.add_mention(LinkKind::Wiki, target, at, site);
    }

    /// What the links of the last entry say about their targets.
    pub(super) fn relation(&self) -> Relation {
        Relation::of_key(self.key_of(None))
    }

    fn add_mention(&mut self, kind: LinkKind, target: String, at: usize, site: Site) {
        self.mentions.push(Mention { kind, relation: self.relation(), target, at, site });
    }

    /// A value of `supersedes` or `superseded_by` is a Markdown link, or names a document as a wikilink does.
    pub(super) fn add_related(
        &mut self,
        source: &str,
        range: Range<usize>,
        text: &str,
        quoting: Quoting,
    ) {
        let destination = text.strip_suffix(')').and_then(|link| Some(link.split_once("](")?.1));
        let is_name = |name: &&str| {
            let is_none =
                ["", "-", "none", "n/a"].iter().any(|word| name.eq_ignore_ascii_case(word));
            !is_none && !name.contains("://") && !name.contains('\n')
        };
        let target =
            destination.map_or(Some(text.trim()).filter(is_name), |it| destination_path(it.trim()));
        let Some(target) = target else { return };
        // A comment may follow the value, so the search starts at its link, or else at its beginning.
        let written = &source[range.clone()];
        let from = destination.and_then(|_| written.find("](")).unwrap_or(0);
        let escaped =
            if matches!(quoting, Quoting::Single) { &target.replace('\'', "''") } else { target };
        let place = written[from..].find(escaped).map(|offset| range.start + from + offset);
        let at = place.unwrap_or(range.start);
        let site = match (place.map(|at| at..at + escaped.len()), quoting) {
            (None, _) => Site::Escaped,
            (Some(place), Quoting::Plain) if target == text => {
                Site::Unquoted { target: place.clone(), whole: place }
            }
            (Some(place), _) => Site::InValue(place, quoting),
        };
        let kind = if destination.is_some() { LinkKind::Path } else { LinkKind::Wiki };
        self.add_mention(kind, target.to_owned(), at, site);
    }

    /// In the Open Knowledge Format, a `resource` is a URL, a path or a description in words.
    fn add_resource(&mut self, source: &str, range: Range<usize>, text: &str, quoting: Quoting) {
        let is_path =
            |path: &&str| strip_extension(path).is_some() || !path.contains(char::is_whitespace);
        let Some(path) = destination_path(text).filter(is_path) else { return };
        let Some(offset) = source[range.clone()].find(path) else { return };
        let at = range.start + offset;
        let site = Site::InValue(at..at + path.len(), quoting);
        self.add_mention(LinkKind::Resource, path.to_owned(), at, site);
    }
}
