//! Where in a body to start reading.

use std::collections::VecDeque;

use crate::{Languages, Query};

/// An occurrence of a query's term, in characters.
struct Occurrence {
    term: usize,
    start: usize,
    end: usize,
}

impl Query {
    /// The start, in characters, of the window of `width` characters of `body` that holds the most
    /// distinct words of the query, then the most occurrences, centred as far as the body allows.
    /// Of equal windows the first wins. `None` if the body has no word of the query.
    pub fn densest_window(&self, body: &str, languages: Languages, width: usize) -> Option<usize> {
        let mut inside = VecDeque::<Occurrence>::new();
        let mut counts = vec![0_usize; self.words.len()];
        let mut distinct = 0;
        let mut best_density = (0, 0);
        let mut best = None;
        let (mut byte, mut start) = (0, 0);
        self.find_in(body, languages, |term, span| {
            start += body[byte..span.start].chars().count();
            byte = span.start;
            let end =
                (start + body[span].chars().count()).max(inside.back().map_or(0, |last| last.end));
            while let Some(left) = inside.pop_front_if(|first| end - first.start > width) {
                counts[left.term] -= 1;
                distinct -= usize::from(counts[left.term] == 0);
            }
            distinct += usize::from(counts[term] == 0);
            counts[term] += 1;
            inside.push_back(Occurrence { term, start, end });
            if (distinct, inside.len()) > best_density {
                best_density = (distinct, inside.len());
                best = Some(inside[0].start..end);
            }
        });
        let words = best?;
        let centred = words.start.saturating_sub(width.saturating_sub(words.len()) / 2);
        let total = start + body[byte..].chars().count();
        Some(centred.min(total.saturating_sub(width)))
    }
}
