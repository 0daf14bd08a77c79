//! The text that a redaction looks for.

use std::collections::BTreeSet;

use commonplace_store::texts::Base;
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

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.first_end(text.as_bytes(), None).is_some()
    }

    /// Where its first occurrence in `text` ends. What `text` shares with its `base` is not searched again.
    pub(crate) fn first_end(
        &self,
        text: &[u8],
        base: Option<Base<'_, Option<usize>>>,
    ) -> Option<usize> {
        let (in_base, unchanged) = base.map_or((None, 0), |it| (*it.found, it.unchanged_bytes));
        let find = |finder: &Finder<'_>| {
            let length = finder.needle().len();
            let start = unchanged.saturating_sub(length);
            Some(start + finder.find(&text[start..])? + length)
        };
        in_base.filter(|&end| end <= unchanged).or_else(|| self.0.iter().filter_map(find).min())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn a_search_that_skips_the_unchanged_start_finds_what_a_whole_one_does() {
        let (secret, mut random) = (Secret::new("a\nb"), StdRng::seed_from_u64(1));
        let (mut text, mut found) = (Vec::new(), None);
        for _ in 0..5000 {
            let unchanged_bytes = random.random_range(0..=text.len());
            text.truncate(unchanged_bytes);
            text.extend(b"ab\r\n".choose_iter(&mut random).unwrap().take(12));
            found = secret.first_end(&text, Some(Base { found: &found, unchanged_bytes }));
            assert_eq!(found, secret.first_end(&text, None), "{text:?}");
        }
    }
}
