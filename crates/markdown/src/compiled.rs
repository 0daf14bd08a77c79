//! The compiled form of a document: all that is known of it, without its text.

use std::collections::HashSet;

use commonplace_types::{nfc, strip_extension};
use jiff::Timestamp;

use crate::{
    body::Body,
    fact::FactKey,
    fields::Fields,
    fingerprint::Fingerprinter,
    frontmatter::{LIST_SEPARATOR, Layout, Problem},
    link::{Link, LinkKind, Relation},
    listing::Listing,
    name::{fold, one_line, section_name, tag_name},
    payload::{self, Payload},
    position::{Lines, Offset, narrow},
    section::{self, Extent, Found, PREAMBLE, Section},
    strings::Strings,
    summary::shorten,
};

// The order of `Compiled::strings`: these, then the tags, the aliases, each section's name,
// heading and anchor, and each link's target.
const KIND: usize = 0;
const TITLE: usize = 1;
const STATUS: usize = 2;
const GRAIN: usize = 3;
const DESCRIPTION: usize = 4;
/// Empty when it is the description.
const SUMMARY: usize = 5;
const OTHER_FIELDS: usize = 6;
const FIRST_TAG: usize = 7;

/// A document's fields, sections and links. Every string is on one line, and empty if absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    strings: Strings,
    sections: Box<[Extent]>,
    links: Box<[(LinkKind, Relation, u32)]>,
    payloads: Box<[Payload]>,
    problem: Option<Box<Problem>>,
    stale_after: Option<Timestamp>,
    fact: Option<FactKey>,
    fingerprint: [u8; 32],
    tags: u32,
    aliases: u32,
    body_start: u32,
    body_end: Offset,
    has_preamble: bool,
    lacks_type: bool,
    /// Looked for only in an `index.md` without title or type.
    listing: Option<Listing>,
}

impl Compiled {
    /// Compiles `source`, whatever it holds. The file's name is the title of last resort.
    pub fn new(file_name: &str, source: &str) -> Self {
        let layout = Layout::of(source);
        let fields = Fields::read(source, &layout);
        let body = Body::scan(source, layout.body, fields.description.is_empty());
        Self::assemble(file_name, source, &layout, fields, &body, &mut Fingerprinter::default())
    }

    /// Compiles `source` from what was read in its two parts.
    pub(crate) fn assemble(
        file_name: &str,
        source: &str,
        layout: &Layout,
        mut fields: Fields,
        body: &Body,
        fingerprinter: &mut Fingerprinter,
    ) -> Self {
        // Further down in plain Markdown, an import is code that someone is writing about.
        let is_mdx = file_name.to_ascii_lowercase().ends_with(".mdx");
        let imports =
            &body.imports[..body.leading_imports.filter(|_| !is_mdx).unwrap_or(body.imports.len())];
        let text = &source[layout.body..];

        fields.add_tags(&body.tags);
        let may_be_listing = strip_extension(file_name) == Some("index")
            && !fields.has_type
            && fields.title.is_empty();

        let title = title(&fields, body, file_name);
        let sentence = body.first_sentence.as_deref().unwrap_or(&title);
        let uncut = if fields.description.is_empty() { sentence } else { &fields.description };
        let summary = shorten(uncut);
        let summary = if summary == fields.description { "" } else { &summary };
        let mut strings: Vec<&str> = vec![
            &fields.kind,
            &title,
            &fields.status,
            &fields.grain,
            &fields.description,
            summary,
            &fields.others,
        ];
        strings.extend(fields.tags.iter().chain(&fields.aliases).map(String::as_str));
        let fingerprint = fingerprinter.hash(&strings, &fields, text);

        let has_preamble = section::has_preamble(text, &body.headings);
        let (sections, body_end) = section::extents(text, &body.headings);
        let names = section::names(&body.headings, has_preamble);
        for (index, heading) in body.headings.iter().enumerate() {
            strings.extend([&names[index], &heading.text, &heading.anchor].map(String::as_str));
        }

        let mut links = Vec::new();
        let mut seen = HashSet::new();
        let mut lines = Lines::new(source);
        for mention in fields.mentions.iter().chain(&body.mentions) {
            if seen.insert((mention.kind, mention.relation, &mention.target)) {
                links.push((mention.kind, mention.relation, lines.at(mention.at)));
                strings.push(&mention.target);
            }
        }

        Self {
            strings: Strings::new(&strings),
            sections,
            links: links.into(),
            stale_after: fields.stale_after,
            fact: (fields.kind == FactKey::KIND).then(|| FactKey::of(text)),
            fingerprint,
            tags: narrow(fields.tags.len()),
            aliases: narrow(fields.aliases.len()),
            body_start: narrow(layout.body),
            body_end,
            has_preamble,
            payloads: payload::find(text, &body.code, imports),
            lacks_type: !fields.has_type && layout.unclosed.is_none(),
            listing: may_be_listing.then(|| Listing::of(text)).flatten(),
            problem: fields.problem.map(Box::new),
        }
    }

    /// Whether, under this name, the document is a table of contents, or the change log that the
    /// Open Knowledge Format reserves `log.md` for.
    pub fn is_navigation(&self, file_name: &str) -> bool {
        match strip_extension(file_name) {
            Some("index") => self.listing.is_some(),
            Some("log") => self.kind() == "log",
            _ => false,
        }
    }

    /// Whether it is a table of contents that holds nothing but headings and links.
    pub fn is_bare_listing(&self) -> bool {
        self.listing == Some(Listing::Bare)
            && self.description().is_empty()
            && self.other_fields().next().is_none()
    }

    /// `type`, under the rule for section names.
    pub fn kind(&self) -> &str {
        self.strings.get(KIND)
    }

    /// `title`, else a heading that opens the body, else the file's name.
    pub fn title(&self) -> &str {
        self.strings.get(TITLE)
    }

    /// `status`; for a concept without one (or `stable`, `current`), `stale` once its time is up.
    pub fn status(&self, now: Timestamp) -> &str {
        match self.stale_from() {
            Some(deadline) if deadline <= now => "stale",
            _ => self.strings.get(STATUS),
        }
    }

    /// The instant at which [`Self::status`] turns to `stale`, if it ever does.
    pub fn stale_from(&self) -> Option<Timestamp> {
        self.stale_after.filter(|_| self.strings.get(STATUS).is_empty())
    }

    /// `grain`.
    pub fn grain(&self) -> &str {
        self.strings.get(GRAIN)
    }

    /// `description`, else the first sentence, else the title, in at most 120 characters.
    pub fn summary(&self) -> &str {
        Some(self.strings.get(SUMMARY)).filter(|s| !s.is_empty()).unwrap_or(self.description())
    }

    /// `description`, however long.
    pub fn description(&self) -> &str {
        self.strings.get(DESCRIPTION)
    }

    /// The key and value of all frontmatter that no other method gives whole. A nested key comes
    /// after those above it, with dots between, and a list is joined with commas.
    pub fn other_fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.strings.get(OTHER_FIELDS).lines().map(|line| line.split('\t'));
        lines.filter_map(|mut cells| Some((cells.next()?, cells.next()?)))
    }

    /// Whether the frontmatter gives `key` this value, alone or in a list. Letter case and the brackets of
    /// a wikilink do not count. `key` and `value` must be [folded](fold), and on one line.
    pub fn has_field(&self, key: &str, value: &str) -> bool {
        let is_value = |written: &str| {
            let linked = written.strip_circumfix("[[", "]]");
            [written].into_iter().chain(linked).any(|text| fold(text) == value)
        };
        let is_in_line = |line: &str| {
            let mut cells = line.split('\t');
            let Some(mut rest) = cells.next().filter(|it| fold(it) == key).and(cells.next()) else {
                return false;
            };
            let mut lengths = cells.filter_map(|cell| cell.parse().ok()).peekable();
            if lengths.peek().is_none() {
                return is_value(rest);
            }
            lengths.any(|length| {
                let (item, after) = rest.split_at(length);
                rest = after.trim_prefix(LIST_SEPARATOR);
                is_value(item)
            })
        };
        match key {
            "type" => self.kind() == section_name(value),
            "title" => is_value(self.title()),
            "description" => is_value(self.description()),
            "grain" => is_value(self.grain()),
            "tag" | "tags" => self.tags().any(|tag| fold(tag) == fold(&tag_name(value))),
            "alias" | "aliases" => self.aliases().any(is_value),
            _ => self.strings.get(OTHER_FIELDS).lines().any(is_in_line),
        }
    }

    /// What a remembered note says. Other documents have none.
    pub fn fact(&self) -> Option<FactKey> {
        self.fact
    }

    /// The distinct tags of the frontmatter and the body, as [`tag_name`](crate::tag_name) writes them.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &str> {
        (FIRST_TAG..self.first_alias()).map(|index| self.strings.get(index))
    }

    /// The distinct aliases.
    pub fn aliases(&self) -> impl ExactSizeIterator<Item = &str> {
        (self.first_alias()..self.first_section()).map(|index| self.strings.get(index))
    }

    /// The sections in order, starting with `body` if text stands before the first heading.
    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        let headed = (0..self.sections.len()).map(|index| self.headed_section(index));
        self.has_preamble.then(|| self.preamble()).into_iter().chain(headed)
    }

    /// The section with this name, heading or anchor. `body` always exists.
    pub fn section(&self, requested: &str) -> Option<Section<'_>> {
        let headed = (0..self.sections.len()).map(|index| self.section_strings(index));
        Some(match section::find(requested, self.has_preamble, headed)? {
            Found::Preamble => self.preamble(),
            Found::Headed(index) => self.headed_section(index),
        })
    }

    /// The distinct links, in the order of their first mention.
    pub fn links(&self) -> impl ExactSizeIterator<Item = Link<'_>> {
        (0..self.links.len()).map(|index| self.link(index))
    }

    /// The link at this position of [`Self::links`], which must exist.
    pub fn link(&self, index: usize) -> Link<'_> {
        let (kind, relation, line) = self.links[index];
        let target = self.strings.get(self.first_section() + 3 * self.sections.len() + index);
        Link { kind, relation, target, line }
    }

    /// What is wrong with the frontmatter.
    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_deref()
    }

    /// Whether `type` is absent from frontmatter that is otherwise readable.
    pub fn lacks_type(&self) -> bool {
        self.lacks_type
    }

    /// The byte of the source at which the body starts.
    pub fn body_start(&self) -> usize {
        self.body_start as usize
    }

    /// The length of the body in bytes.
    pub fn body_bytes(&self) -> usize {
        self.body_end.byte as usize
    }

    /// The length of the body in characters.
    pub fn body_chars(&self) -> usize {
        self.body_end.character as usize
    }

    /// A hash of the body and of every frontmatter value. Comments and layout there leave it alone.
    pub fn fingerprint(&self) -> &[u8; 32] {
        &self.fingerprint
    }

    /// The bytes that it owns on the heap.
    pub fn heap_bytes(&self) -> usize {
        let problem = self.problem().map_or(0, |p| size_of::<Problem>() + p.message.len());
        self.strings.heap_bytes()
            + size_of_val(&*self.sections)
            + size_of_val(&*self.links)
            + size_of_val(&*self.payloads)
            + problem
    }

    pub(crate) fn payloads(&self) -> &[Payload] {
        &self.payloads
    }

    /// The whole body, as a section without a name.
    pub(crate) fn whole(&self) -> Section<'_> {
        Extent { end: self.body_end, ..Extent::default() }.named([""; 3])
    }

    fn first_alias(&self) -> usize {
        FIRST_TAG + self.tags as usize
    }

    fn first_section(&self) -> usize {
        self.first_alias() + self.aliases as usize
    }

    fn preamble(&self) -> Section<'_> {
        let end = self.sections.first().map_or(self.body_end, |first| first.start);
        Extent { end, ..Extent::default() }.named([PREAMBLE, "", ""])
    }

    fn headed_section(&self, index: usize) -> Section<'_> {
        self.sections[index].named(self.section_strings(index))
    }

    /// A heading's name, text and anchor.
    fn section_strings(&self, index: usize) -> [&str; 3] {
        let first = self.first_section() + 3 * index;
        [0, 1, 2].map(|part| self.strings.get(first + part))
    }
}

fn title(fields: &Fields, body: &Body, file_name: &str) -> String {
    if !fields.title.is_empty() {
        return fields.title.clone();
    }
    match body.headings.first() {
        Some(heading) if body.opens_with_heading && !heading.text.is_empty() => {
            heading.text.clone()
        }
        _ => one_line(&nfc(strip_extension(file_name).unwrap_or(file_name))),
    }
}
