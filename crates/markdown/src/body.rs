//! The one pass over a body: headings, links, tags, opening prose and blocks of code.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use crate::{
    checkpoint::{Checkpoint, Counts, latest_place, may_open_emphasis, may_open_markup},
    frontmatter::property,
    link::{LinkKind, Mention, Relation, Site, destination_path, is_url, wikilink_target},
    name::{one_line, section_name},
    outline::may_define,
    parser::{Events, events},
    position::{line_start, with_line_feeds},
    summary::{SEARCHED_BYTES, first_sentence},
    tags::tags_in,
};

pub(crate) struct Heading {
    pub(crate) level: u8,
    /// Plain text, without the anchor.
    pub(crate) text: String,
    /// Under the rule for names.
    pub(crate) anchor: String,
    /// Bytes of the body, from the start of its first line to the end of its last.
    pub(crate) lines: Range<usize>,
}

/// What a body holds.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) headings: Vec<Heading>,
    pub(crate) opens_with_heading: bool,
    pub(crate) first_sentence: Option<String>,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) tags: Vec<String>,
    /// Blocks and spans of code, in bytes of the body.
    pub(crate) code: Vec<Range<usize>>,
    /// Paragraphs that are MDX imports, in bytes of the body.
    pub(crate) imports: Vec<Range<usize>>,
    /// How many of those stand above all other paragraphs.
    pub(crate) leading_imports: Option<usize>,
}

impl Body {
    /// Reads the body that starts at byte `start` of `source`. Only if `needs_sentence` does it
    /// look for a first sentence.
    pub(crate) fn scan(source: &str, start: usize, needs_sentence: bool) -> Self {
        let text = &*with_line_feeds(&source[start..]);
        let mut scanner = Scanner { text, start, needs_sentence, ..Scanner::default() };
        scanner.read(events(text));
        scanner.body
    }

    /// Like [`Self::scan`], and also gives the last checkpoint. `earlier` is what this gave for a start of
    /// `source`, and spares it all that lies above that checkpoint.
    pub(crate) fn scan_appended(
        source: &str,
        start: usize,
        needs_sentence: bool,
        earlier: Option<(Self, Checkpoint)>,
    ) -> (Self, Option<Checkpoint>) {
        let text = &*with_line_feeds(&source[start..]);
        let (mut body, from) =
            earlier.filter(|(_, from)| from.is_valid_in(text)).unwrap_or_else(|| {
                (Self::default(), Checkpoint { needs_sentence, ..Checkpoint::default() })
            });
        from.found.restore(&mut body);
        let mut events = events(&text[from.at..]);
        if from.is_in_paragraph {
            events.next();
        }
        let mut scanner = Scanner {
            text,
            start,
            body,
            plain: from.plain.clone(),
            needs_sentence: from.needs_sentence,
            has_content: from.has_content,
            offset: from.at,
            depth: usize::from(from.is_in_paragraph),
            is_in_settled_paragraph: from.is_in_paragraph,
            latest_checkpoint: latest_place(text).filter(|_| !may_define(&text[from.at..])),
            checkpoint: Some(from),
            ..Scanner::default()
        };
        scanner.read(events);
        (scanner.body, scanner.latest_checkpoint.and(scanner.checkpoint))
    }
}

#[derive(Default)]
struct Scanner<'a> {
    text: &'a str,
    start: usize,
    body: Body,
    /// The plain text of the open heading or paragraph, if it is wanted.
    plain: Option<String>,
    needs_sentence: bool,
    has_content: bool,
    lists: usize,
    footnotes: usize,
    quotes: usize,
    images: usize,
    /// For each open link, its place in `body.mentions` if it is an inline one.
    links: Vec<Option<usize>>,
    /// The end of the last finished event: where a link's label ends, when the link does.
    read_to: usize,
    /// How many tags had been found when the open heading began.
    tags_above_heading: usize,
    /// The byte of `text` that the parser began at.
    offset: usize,
    /// How many elements are open.
    depth: usize,
    /// The open block is a paragraph, and later lines cannot change what it has held so far.
    is_in_settled_paragraph: bool,
    /// The last byte at which a checkpoint may be taken. `None` if none is wanted.
    latest_checkpoint: Option<usize>,
    checkpoint: Option<Checkpoint>,
}

impl Scanner<'_> {
    fn read(&mut self, mut events: Events<'_>) {
        while let Some((event, range)) = events.next() {
            let range = range.start + self.offset..range.end + self.offset;
            if let Some(latest) = self.latest_checkpoint {
                self.track_checkpoints(&event, &range, latest);
            }
            match event {
                Event::Start(tag) => {
                    self.find_link(&tag, &range, &events);
                    self.open(&tag, &range);
                    continue;
                }
                Event::End(tag) => self.close(tag, &range),
                Event::Text(text) => {
                    self.find_tags(&range);
                    self.write(&text);
                }
                Event::Code(text) => {
                    self.body.code.push(range.clone());
                    self.write(&text);
                }
                Event::SoftBreak | Event::HardBreak => self.write("\n"),
                Event::InlineHtml(html) if html.starts_with("<br") => self.write("\n"),
                _ => {}
            }
            self.read_to = range.end;
        }
    }

    /// Takes a checkpoint at `event` if it allows one. The event must not have been read yet.
    fn track_checkpoints(&mut self, event: &Event<'_>, range: &Range<usize>, latest: usize) {
        match event {
            Event::Start(tag) => {
                let is_outermost = self.depth == usize::from(matches!(tag, Tag::Item));
                let rest = &self.text[range.start..];
                if is_outermost {
                    self.is_in_settled_paragraph =
                        matches!(tag, Tag::Paragraph) && !rest.starts_with("import ");
                }
                // No event shows the target of a wikilink that has a label.
                if let Tag::Link { link_type, .. } | Tag::Image { link_type, .. } = tag
                    && matches!(link_type, LinkType::WikiLink { .. })
                {
                    let inside = self.text[range.clone()].trim_prefix('!').trim_prefix("[[");
                    self.is_in_settled_paragraph &= !may_open_markup(inside);
                }
                let starts_line =
                    self.text[..range.start].ends_with('\n') && !rest.starts_with([' ', '\t']);
                if is_outermost && starts_line && range.start <= latest {
                    self.checkpoint = Some(self.checkpoint_at(range.start));
                }
                self.depth += 1;
            }
            Event::End(_) => self.depth -= 1,
            Event::Text(text) if self.is_in_settled_paragraph => {
                // Emphasis changes nothing that is looked for but the first sentence.
                let is_in_sentence =
                    self.plain.as_ref().is_some_and(|it| it.len() <= SEARCHED_BYTES);
                let may_change_sentence =
                    is_in_sentence && may_open_emphasis(self.text, range.clone());
                self.is_in_settled_paragraph = !may_open_markup(text) && !may_change_sentence;
            }
            Event::SoftBreak
                if range.end == latest && self.depth == 1 && self.is_in_settled_paragraph =>
            {
                let opening = |plain: &str| {
                    format!("{}\n", &plain[..plain.ceil_char_boundary(SEARCHED_BYTES)])
                };
                let (plain, checkpoint) =
                    (self.plain.as_deref().map(opening), self.checkpoint_at(latest));
                self.checkpoint = Some(Checkpoint { is_in_paragraph: true, plain, ..checkpoint });
            }
            _ => {}
        }
    }

    fn checkpoint_at(&self, at: usize) -> Checkpoint {
        let Self { needs_sentence, has_content, .. } = *self;
        Checkpoint {
            at,
            found: Counts::of(&self.body),
            needs_sentence,
            has_content,
            ..Checkpoint::default()
        }
    }

    fn open(&mut self, tag: &Tag<'_>, range: &Range<usize>) {
        match tag {
            // A heading in a quote or a callout is part of that, and starts no section.
            Tag::Heading { .. } if self.quotes == 0 => {
                self.body.opens_with_heading |= !self.has_content;
                self.tags_above_heading = self.body.tags.len();
                self.plain = Some(String::new());
            }
            Tag::Paragraph if self.lists == 0 && self.footnotes == 0 => {
                let paragraph = self.text[range.clone()].trim_end();
                if is_mdx_import(paragraph) {
                    return self.body.imports.push(range.start..range.start + paragraph.len());
                }
                self.body.leading_imports.get_or_insert(self.body.imports.len());
                let is_wanted = self.needs_sentence && property(paragraph).is_none();
                self.plain = is_wanted.then(|| String::with_capacity(range.len()));
            }
            Tag::CodeBlock(_) => self.body.code.push(range.clone()),
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::List(_) => self.lists += 1,
            Tag::FootnoteDefinition(_) => self.footnotes += 1,
            Tag::Image { .. } => self.images += 1,
            Tag::Link { .. } => self.read_to = range.start,
            _ => {}
        }
        // A comment or a logo in HTML often stands above the title.
        self.has_content |= !matches!(tag, Tag::HtmlBlock);
    }

    fn close(&mut self, tag: TagEnd, range: &Range<usize>) {
        match tag {
            TagEnd::Heading(level) if self.quotes == 0 => {
                let plain = one_line(&self.plain.take().unwrap_or_default());
                let (text, anchor) = split_anchor(&plain);
                // After a space, as in `{ #anchor }`, the anchor was just collected as a tag.
                let has_own_tag = self.body.tags.len() > self.tags_above_heading;
                self.body.tags.pop_if(|tag| has_own_tag && tag == anchor && !plain.contains("{#"));
                self.body.headings.push(Heading {
                    level: level as u8,
                    text: text.to_owned(),
                    anchor: section_name(anchor),
                    lines: line_start(self.text, range.start)..range.end,
                });
            }
            TagEnd::Paragraph => {
                let Some(plain) = self.plain.take() else { return };
                self.body.first_sentence = first_sentence(&plain);
                self.needs_sentence = self.body.first_sentence.is_none();
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => self.lists -= 1,
            TagEnd::FootnoteDefinition => self.footnotes -= 1,
            TagEnd::Image => self.images -= 1,
            TagEnd::Link => {
                if let Some(index) = self.links.pop().flatten() {
                    self.body.mentions[index].site = Site::Inline(self.start + self.read_to);
                }
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.images == 0
            && let Some(plain) = &mut self.plain
        {
            plain.push_str(text);
        }
    }

    fn find_tags(&mut self, range: &Range<usize>) {
        let is_code = self.body.code.last().is_some_and(|block| range.start < block.end);
        if !is_code && self.links.is_empty() && self.images == 0 {
            self.body.tags.extend(tags_in(self.text, range.clone()).map(str::to_owned));
        }
    }

    fn find_link(&mut self, tag: &Tag<'_>, range: &Range<usize>, events: &Events<'_>) {
        match tag {
            // `![[Note]]` embeds a note, which links to it.
            Tag::Image { link_type: LinkType::WikiLink { .. }, .. } => self.add_wikilink(range),
            Tag::Link { link_type: LinkType::WikiLink { .. }, .. } => {
                self.links.push(None);
                self.add_wikilink(range);
            }
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => {
                self.links.push(None);
            }
            Tag::Link { link_type, dest_url, id, .. } => {
                let Some(path) = destination_path(dest_url) else { return self.links.push(None) };
                let at = self.start + range.start;
                let is_inline = *link_type == LinkType::Inline;
                let site = match events.definition(id).filter(|_| !is_inline) {
                    Some(definition) => Site::Definition(self.start + definition),
                    None => Site::Inline(at),
                };
                self.links.push(is_inline.then_some(self.body.mentions.len()));
                let target = path.to_owned();
                self.body.mentions.push(Mention {
                    kind: LinkKind::Path,
                    relation: Relation::Mentions,
                    target,
                    at,
                    site,
                });
            }
            _ => {}
        }
    }

    fn add_wikilink(&mut self, range: &Range<usize>) {
        // `[[1]](https://…)` is a citation whose label has brackets.
        if self.text[range.end..].strip_prefix('(').is_some_and(is_url) {
            return;
        }
        let Some(opening) = self.text[range.clone()].find("[[") else { return };
        let inside = range.start + opening + 2..range.end - 2;
        let Some(target) = wikilink_target(self.text, inside) else { return };
        let (at, end) = (self.start + target.start, self.start + target.end);
        let target = self.text[target].to_owned();
        let site = Site::Wikilink(at..end);
        self.body.mentions.push(Mention {
            kind: LinkKind::Wiki,
            relation: Relation::Mentions,
            target,
            at,
            site,
        });
    }
}

/// Whether a paragraph is JavaScript such as `import Tabs from '@theme/Tabs';`.
fn is_mdx_import(paragraph: &str) -> bool {
    let Some(rest) = paragraph.strip_prefix("import ") else { return false };
    let (names, module) = rest.split_once("from ").unwrap_or(("", rest));
    let are_names = names.contains(['{', '*']) || !names.trim().contains(' ');
    let last_line = rest.rsplit('\n').next().unwrap_or_default();
    let code = last_line.split(" //").next().unwrap_or_default().trim_end();
    are_names && module.starts_with(['\'', '"']) && code.ends_with(['\'', '"', ';'])
}

/// Splits `Title {#anchor}` or `Title {.class #anchor}`. The parser's own option would also take the
/// `{id}` of `/users/{id}`.
fn split_anchor(heading: &str) -> (&str, &str) {
    if let Some((text, attributes)) = heading.strip_suffix('}').and_then(|h| h.rsplit_once('{'))
        && let attributes = attributes.trim_start_matches([':', ' '])
        && attributes.starts_with(['#', '.'])
        && let Some(anchor) = attributes.split(' ').find_map(|it| it.strip_prefix('#'))
    {
        return (text.trim_end(), anchor);
    }
    (heading, "")
}
