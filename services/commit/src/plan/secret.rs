//! The text that a redaction looks for.

use std::collections::BTreeSet;

use memchr::memmem::Finder;

/// A text to look for, with whichever line ends.
pub(crate) struct Secret(Vec<Finder<'static>>);

impl Secret {
    pub(crate) fn new(text: &str) -> Self {
        let with_line_feeds = text.replace("\r\n", "\n");
        let forms = ["\n", "\r\n", "\r"].map(|line_end| with_line_feeds.replace('\n', line_end));
        let forms: BTreeSet<&str> = forms.iter().map(String::as_str).chain([text]).collect();
        Self(forms.into_iter().map(|form| Finder::new(form).into_owned()).collect())
    }

    pub(crate) fn is_in(&self, text: &[u8]) -> bool {
        self.0.iter().any(|finder| finder.find(text).is_some())
    }
}
