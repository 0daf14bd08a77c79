//! Finds payloads: text that is there for a program, such as an embedded image or a drawing.
//!
//! Nobody searches for a payload, and a model that is shown one pays for it and learns nothing.

use std::{ops::Range, sync::LazyLock};

use memchr::memmem::Finder;

use crate::position::{Offset, lines};

/// A shorter `data:` URL is left as it is, since the mark that replaces it would save little.
const MIN_DATA_URL_BYTES: usize = 128;
/// What is not labelled as data must be this long. Hashes, keys and ids are shorter.
const MIN_UNLABELLED_BYTES: usize = 1024;
/// Encoders wrap their lines at this width or more.
const MIN_WRAP_WIDTH: usize = 60;

static DATA_URL: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("data:"));
static SVG_END: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("</svg>"));
static COMMENT_MARK: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("%%"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PayloadKind {
    Data,
    /// The `import` lines of MDX.
    Imports,
}

/// A payload, and where it lies in its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Payload {
    pub(crate) kind: PayloadKind,
    pub(crate) start: Offset,
    pub(crate) end: Offset,
}

impl Payload {
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start.byte as usize..self.end.byte as usize
    }

    /// What a model sees in its place.
    pub(crate) fn mark(&self) -> String {
        match self.kind {
            PayloadKind::Data => {
                format!(
                    "[{} characters of data left out]",
                    self.end.character - self.start.character
                )
            }
            PayloadKind::Imports => "[MDX imports left out]".to_owned(),
        }
    }
}

/// The payloads of a body with these blocks and spans of `code`, and these MDX `imports`, in order and apart.
pub(crate) fn find(body: &str, code: &[Range<usize>], imports: &[Range<usize>]) -> Box<[Payload]> {
    let mut found = encoded(body);
    found.extend(drawings(body, code));
    found.extend(hidden_json(body, code));
    let data = found.into_iter().map(|range| (range, PayloadKind::Data));
    let mut found: Vec<_> =
        data.chain(imports.iter().map(|it| (it.clone(), PayloadKind::Imports))).collect();
    found.sort_by_key(|(range, _)| range.start);

    let mut payloads = Vec::<Payload>::new();
    for (range, kind) in found {
        let after = payloads.last().map_or(Offset::default(), |last| last.end);
        match payloads.last_mut() {
            Some(last) if range.start <= last.bytes().end => {
                last.end = after.advanced(body, range.end.max(last.bytes().end));
            }
            _ => {
                let start = after.advanced(body, range.start);
                payloads.push(Payload { kind, start, end: start.advanced(body, range.end) });
            }
        }
    }
    payloads.into()
}

/// A frontmatter value with an ellipsis for each payload.
pub(crate) fn without_payloads(mut value: String) -> String {
    if value.len() >= MIN_DATA_URL_BYTES {
        let payloads = find(&value, &[], &[]);
        if !payloads.is_empty() {
            value = replaced(&value, &payloads, |_, text| text.push('…'));
        }
    }
    value
}

/// `text` with what `write` puts in place of each payload.
pub(crate) fn replaced(
    text: &str,
    payloads: &[Payload],
    mut write: impl FnMut(&Payload, &mut String),
) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for payload in payloads {
        result.push_str(&text[copied..payload.bytes().start]);
        write(payload, &mut result);
        copied = payload.bytes().end;
    }
    result + &text[copied..]
}

/// `data:` URLs, and long runs of base64 or hex.
fn encoded(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut read = 0;
    for start in DATA_URL.find_iter(text.as_bytes()) {
        if start >= read
            && let Some(end) = data_url_end(text, start)
        {
            found.extend((end - start >= MIN_DATA_URL_BYTES).then_some(start..end));
            read = end;
        }
    }

    let bytes = text.as_bytes();
    let is_encoded = |&at: &usize| match bytes[at] {
        // Encoded data may hold spaces only as indentation.
        b' ' => at > 0 && b" \n\r".contains(&bytes[at - 1]),
        byte => is_base64(byte) || b"\r\n".contains(&byte),
    };
    let mut at = 0;
    // Looking at a window from its end passes over prose a window at a time.
    while at + MIN_UNLABELLED_BYTES <= bytes.len() {
        if let Some(other) = (at..at + MIN_UNLABELLED_BYTES).rfind(|at| !is_encoded(at)) {
            at = other + 1;
            continue;
        }
        let end = at + (at..bytes.len()).take_while(is_encoded).count();
        found.extend(encoded_lines(text, at..end));
        at = end;
    }
    found
}

/// Whether base64 can hold `byte`, in its form for URLs or escaped for JSON too.
fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=_-\\".contains(&byte)
}

/// Where the `data:` URL at `start` ends, if it is one.
fn data_url_end(text: &str, start: usize) -> Option<usize> {
    let rest = &text.as_bytes()[start + "data:".len()..];
    let is_media_type = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/+-.;=".contains(byte);
    let media_type = &rest[..rest.iter().take_while(is_media_type).count()];
    if !media_type.contains(&b'/') || rest.get(media_type.len()) != Some(&b',') {
        return None;
    }
    if media_type.ends_with(b";base64") {
        let data = &rest[media_type.len() + 1..];
        let length = data.iter().take_while(|&&byte| is_base64(byte) || byte == b'%').count();
        return Some(text.len() - data.len() + length);
    }
    let endings: &[char] = match text[..start].chars().next_back() {
        Some('"') => &['"', '\n', '\r'],
        Some('\'') => &['\'', '\n', '\r'],
        _ => &[')', '>', '"', '`', ' ', '\t', '\n', '\r'],
    };
    Some(text[start..].find(endings).map_or(text.len(), |length| start + length))
}

/// The encoded part of a run without spaces or punctuation: one very long line, or many of one width.
/// A list of words, paths or hashes is neither.
fn encoded_lines(text: &str, run: Range<usize>) -> Vec<Range<usize>> {
    let mut spans = Vec::<(Range<usize>, usize)>::new();
    let mut at = run.start;
    for line in lines(&text[run]) {
        let (width, end) = (line.trim().len(), at + line.trim_end().len());
        match spans.last_mut() {
            _ if width == 0 => {}
            Some((span, wrap)) if *wrap >= MIN_WRAP_WIDTH && width <= *wrap => {
                span.end = end;
                // A shorter line is the last.
                *wrap = if width == *wrap { width } else { 0 };
            }
            _ => spans.push((end - width..end, width)),
        }
        at += line.len();
    }
    let is_encoded = |span: &Range<usize>| {
        let bytes = &text.as_bytes()[span.clone()];
        let has = |class: fn(&u8) -> bool| bytes.iter().any(class);
        let count = |class: fn(&u8) -> bool| bytes.iter().filter(|byte| class(byte)).count();
        // About half the letters of base64 are capitals, and few of those in names are.
        let small_letters = count(u8::is_ascii_lowercase);
        let is_mixed = small_letters > 0 && count(u8::is_ascii_uppercase) * 2 > small_letters;
        bytes.len() >= MIN_UNLABELLED_BYTES
            && has(u8::is_ascii_digit)
            && (is_mixed || !has(u8::is_ascii_whitespace))
    };
    spans.into_iter().map(|(span, _)| span).filter(is_encoded).collect()
}

fn is_in(blocks: &[Range<usize>], at: usize) -> bool {
    blocks.get(blocks.partition_point(|block| block.end <= at)).is_some_and(|it| it.start <= at)
}

/// Long `<svg>` elements, unless they are shown as code.
fn drawings(body: &str, code: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut found, mut read) = (Vec::new(), 0);
    for closing in SVG_END.find_iter(body.as_bytes()) {
        let opening = body[read..closing].rfind("<svg").map(|offset| read + offset);
        read = closing + "</svg>".len();
        let Some(start) = opening.filter(|&start| !is_in(code, start)) else { continue };
        let drawing = &body[start..read];
        // Between a sentence that names the opening tag and one that names the closing tag lies prose.
        let between_tags = drawing.split('<').filter_map(|it| it.split_once('>'));
        let prose: usize = between_tags.map(|(_, text)| text.trim().len()).sum();
        if drawing.len() >= MIN_UNLABELLED_BYTES && prose * 2 < drawing.len() {
            found.push(start..read);
        }
    }
    found
}

/// The insides of Obsidian's `%% comments %%`. One that spans lines opens at the start of a line,
/// so a stray `100%%` or `%%time` opens none.
fn comments(body: &str, code: &[Range<usize>]) -> Vec<Range<usize>> {
    let marks = COMMENT_MARK.find_iter(body.as_bytes()).filter(|&at| !is_in(code, at));
    let (mut marks, mut comments) = (marks.peekable(), Vec::new());
    while let Some(opening) = marks.next() {
        let inside = opening + "%%".len();
        let opens_block = (opening == 0 || body[..opening].ends_with(['\n', '\r']))
            && !body[inside..].starts_with(char::is_alphanumeric);
        let mut closing = marks.next_if(|&next| !body[inside..next].contains(['\n', '\r']));
        if closing.is_none() && opens_block {
            let ends_line = |rest: &str| rest.is_empty() || rest.starts_with(['\n', '\r']);
            closing = marks.find(|at| ends_line(body[at + "%%".len()..].trim_start_matches(' ')));
        }
        comments.extend(closing.map(|closing| inside..closing));
    }
    comments
}

/// The JSON that Obsidian's plugins keep in comments. A comment in words is no payload.
fn hidden_json(body: &str, code: &[Range<usize>]) -> Vec<Range<usize>> {
    let is_json = |text: &str| {
        let inside = text.trim_start().strip_prefix(['{', '[']).map(str::trim_start);
        inside.is_some_and(|inside| inside.starts_with('"') || inside.starts_with("{\""))
    };
    let mut found = Vec::new();
    for comment in comments(body, code) {
        let blocks = &code[code.partition_point(|block| block.start < comment.start)..];
        for block in blocks.iter().take_while(|block| block.end <= comment.end) {
            let text = &body[block.clone()];
            let fence = lines(text).next().unwrap_or_default();
            if fence.trim_end().ends_with("json") || is_json(&text[fence.len()..]) {
                found.push(block.clone());
            }
        }
        if is_json(&body[comment.clone()]) {
            found.push(comment);
        }
    }
    found
}
