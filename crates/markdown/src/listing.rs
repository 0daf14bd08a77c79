//! Tells a table of contents from a page that has something of its own to say.

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::{link::is_url, parser::events, position::with_line_feeds};

/// With this many characters outside its lists and headings, a page is more than a listing.
const MIN_PAGE_PROSE_CHARS: usize = 200;

/// A body whose lists have a link to a page at the head of each item, and that holds little else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    /// Nothing but headings and links.
    Bare,
    /// It also says something, such as what each page is about.
    Annotated,
}

impl Listing {
    pub(crate) fn of(body: &str) -> Option<Self> {
        let body = with_line_feeds(body);
        let (mut items, mut headings, mut links) = (0, 0, 0);
        let (mut entries, mut prose, mut is_annotated) = (0, 0, false);
        let mut awaits_link = false;
        for (event, _) in events(&body) {
            match event {
                Event::Start(Tag::Item) => (items, awaits_link) = (items + 1, true),
                Event::End(TagEnd::Item) => items -= 1,
                Event::Start(Tag::Heading { .. }) => headings += 1,
                Event::End(TagEnd::Heading(_)) => headings -= 1,
                Event::Start(Tag::Link { dest_url, .. }) => {
                    if std::mem::take(&mut awaits_link) {
                        if is_url(&dest_url) {
                            return None;
                        }
                        entries += 1;
                    }
                    links += 1;
                }
                Event::End(TagEnd::Link) => links -= 1,
                Event::Text(text) | Event::Code(text) | Event::Html(text)
                    if links + headings == 0 && text.contains(char::is_alphanumeric) =>
                {
                    prose += if items == 0 { text.chars().count() } else { 0 };
                    if awaits_link || prose >= MIN_PAGE_PROSE_CHARS {
                        return None;
                    }
                    is_annotated = true;
                }
                _ => {}
            }
        }
        (entries > 0).then_some(if is_annotated { Self::Annotated } else { Self::Bare })
    }
}
