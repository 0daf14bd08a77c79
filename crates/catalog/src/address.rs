//! Where a document lives.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use commonplace_markdown::strip_extension;

const BUNDLE_BYTES: usize = 255;
const PATH_BYTES: usize = 1024;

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
    field: &'static str,
    rule: &'static str,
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

    pub(crate) fn file_name(&self) -> &str {
        last_segments(self.path(), 1)
    }

    /// The folder that holds it, starting with the bundle.
    pub(crate) fn folder(&self) -> &str {
        &self.text[..self.text.len() - self.file_name().len() - 1]
    }

    /// The last `segments` of the path, or all it has, without `.md`.
    pub(crate) fn ending(&self, segments: usize) -> &str {
        let path = self.path();
        last_segments(&path[..path.len() - ".md".len()], segments)
    }

    /// The number of segments in the path.
    pub(crate) fn depth(&self) -> usize {
        segment_count(self.path())
    }
}

pub(crate) fn segment_count(path: &str) -> usize {
    1 + path.bytes().filter(|&byte| byte == b'/').count()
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
    strip_extension(path).map(drop).ok_or("must end in .md")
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
