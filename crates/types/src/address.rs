//! Where a document lives.

use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

use crate::{Error, nfc, nfd};

/// The names of the page that stands for its folder, best first.
pub const FOLDER_PAGES: [&str; 3] = ["index", "_index", "README"];
const BUNDLE_BYTES: usize = 255;
const PATH_BYTES: usize = 1024;
/// How many of an address's accented segments may each have a Unicode normal form of their own.
const INDEPENDENT_SEGMENTS: u32 = 4;

/// A valid bundle and path, exactly as given. Ordered by bundle, then path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// `bundle/path`.
    text: Arc<str>,
    slash: u8,
}

/// Why a bundle or path is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {rule}")]
pub struct InvalidAddress {
    /// `bundle` or `path`.
    pub field: &'static str,
    rule: &'static str,
}

impl From<InvalidAddress> for Error {
    fn from(InvalidAddress { field, rule }: InvalidAddress) -> Self {
        Self::invalid_field(field, rule)
    }
}

impl Address {
    /// Checks both parts.
    pub fn new(bundle: &str, path: &str) -> Result<Self, InvalidAddress> {
        Self::check_bundle(bundle)?;
        check_path(path).map_err(|rule| InvalidAddress { field: "path", rule })?;
        Ok(Self { text: [bundle, "/", path].concat().into(), slash: bundle.len() as u8 })
    }

    /// Checks a bundle's name alone.
    pub fn check_bundle(bundle: &str) -> Result<(), InvalidAddress> {
        let checked = if bundle.len() > BUNDLE_BYTES {
            Err("must be at most 255 bytes")
        } else if bundle.contains('/') {
            Err("must be one path segment, without `/`")
        } else {
            check_segments(bundle)
        };
        checked.map_err(|rule| InvalidAddress { field: "bundle", rule })
    }

    /// The bundle's name.
    pub fn bundle(&self) -> &str {
        &self.text[..usize::from(self.slash)]
    }

    /// The path within the bundle.
    pub fn path(&self) -> &str {
        &self.text[usize::from(self.slash) + 1..]
    }

    /// `bundle/path`.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// This address, then those that look the same but differ in Unicode normal form.
    ///
    /// Each segment takes its form from the program that made that file or folder.
    pub fn spellings(&self) -> impl Iterator<Item = Self> {
        let others = std::iter::once_with(|| self.other_spellings()).flatten();
        std::iter::once(self.clone()).chain(others)
    }

    fn other_spellings(&self) -> Vec<Self> {
        if self.text.is_ascii() {
            return Vec::new();
        }
        let forms = |segment| [nfc(segment).into_owned(), nfd(segment)];
        let segments: Vec<_> = self.text.split('/').map(forms).collect();
        let accented = segments.iter().filter(|[composed, decomposed]| composed != decomposed);
        let choices = (accented.count() as u32).min(INDEPENDENT_SEGMENTS);
        let spell = |decomposed: usize| {
            let (mut parts, mut bit) = (Vec::new(), 0);
            for forms in &segments {
                parts.push(forms[decomposed >> bit & 1].as_str());
                bit = (bit + u32::from(forms[0] != forms[1])).min(INDEPENDENT_SEGMENTS - 1);
            }
            Self::new(parts[0], &parts[1..].join("/")).ok()
        };
        (0..1 << choices).filter_map(spell).filter(|other| other != self).collect()
    }

    /// The last segment of the path.
    pub fn file_name(&self) -> &str {
        last_segments(self.path(), 1)
    }

    /// The folder that holds it, starting with the bundle.
    pub fn folder(&self) -> &str {
        &self.text[..self.text.len() - self.file_name().len() - 1]
    }

    /// The last `segments` of the path, or all it has, without the extension.
    pub fn ending(&self, segments: usize) -> &str {
        last_segments(strip_extension(self.path()).unwrap_or_default(), segments)
    }

    /// Whether it is the page of its folder, such as `index.md` or `README.md`, in any letter case.
    pub fn stands_for_folder(&self) -> bool {
        let name = self.ending(1);
        FOLDER_PAGES.iter().any(|page| page.eq_ignore_ascii_case(name))
    }

    /// The number of segments in the path.
    pub fn depth(&self) -> usize {
        segment_count(self.path())
    }
}

/// The number of segments in `path`.
pub fn segment_count(path: &str) -> usize {
    1 + path.bytes().filter(|&byte| byte == b'/').count()
}

/// The endings of Markdown files. Of two files that differ only in this, a link means the earlier.
pub const EXTENSIONS: [&str; 8] =
    [".md", ".markdown", ".mdx", ".mdc", ".mdown", ".mkd", ".qmd", ".rmd"];

/// `path` without its Markdown extension, in any letter case; `None` if it has none.
#[inline]
pub fn strip_extension(path: &str) -> Option<&str> {
    path.strip_suffix(".md").or_else(|| {
        let (stem, extension) = path.split_at(path.bytes().rposition(|byte| byte == b'.')?);
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)).then_some(stem)
    })
}

fn last_segments(path: &str, count: usize) -> &str {
    let mut slashes = path.bytes().enumerate().rev().filter(|&(_, byte)| byte == b'/');
    slashes.nth(count - 1).map_or(path, |(at, _)| &path[at + 1..])
}

fn check_path(path: &str) -> Result<(), &'static str> {
    if path.len() > PATH_BYTES {
        return Err("must be at most 1024 bytes");
    }
    if path.starts_with('/') {
        return Err("must be relative");
    }
    check_segments(path)?;
    strip_extension(path).map(drop).ok_or("must end in .md, or another Markdown extension")
}

fn check_segments(text: &str) -> Result<(), &'static str> {
    if text.is_empty() {
        Err("must not be empty")
    } else if text.contains(char::is_control) {
        Err("must not hold a control character")
    } else if text.contains('\\') {
        Err("must not hold a backslash")
    } else if text.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        Err("must not have an empty, `.` or `..` segment")
    } else {
        Ok(())
    }
}

/// Reads `bundle/path`.
impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let no_bundle =
            InvalidAddress { field: "path", rule: "must start with its bundle and `/`" };
        let (bundle, path) = text.split_once('/').ok_or(no_bundle)?;
        Self::new(bundle, path)
    }
}

impl Ord for Address {
    fn cmp(&self, other: &Self) -> Ordering {
        // With bundles of one length the slashes line up, and one comparison does for both parts.
        if self.slash == other.slash {
            return self.text.cmp(&other.text);
        }
        self.bundle().cmp(other.bundle())
    }
}

impl PartialOrd for Address {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}
