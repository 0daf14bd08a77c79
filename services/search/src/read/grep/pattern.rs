//! Finds the lines of a text that match a pattern, in steps that each take a bounded time.
//!
//! At worst, a regular expression costs its size times the length of the text. So a large one is given short
//! blocks of lines. A single line that is too long for it goes to a lazy DFA, which gives up before it gets slow.

use std::{ops::Range, time::Instant};

use commonplace_types::{Error, Result};
use memchr::{memchr, memchr_iter, memrchr};
use regex_automata::{Input, hybrid::dfa::DFA, meta::Regex, nfa::thompson, util::syntax};
use regex_syntax::hir::{Hir, HirKind, Look};

const MAX_NFA_BYTES: usize = 1 << 20;
/// The [`positions`] of the pattern times the bytes of text, for one uninterrupted search.
const MAX_STEPS: usize = 20_000_000;
const MAX_BLOCK_BYTES: usize = 16 << 10;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Pattern {
    regex: Regex,
    /// For lines that are longer than `safe_bytes`.
    dfa: DFA,
    safe_bytes: usize,
    /// It has `\A` or `\z`, and so may match a line without matching the block that holds it.
    is_anchored_to_text: bool,
}

/// A line that matches.
pub(super) struct Line {
    /// Counted from 1.
    pub(super) number: u32,
    /// Without its line break.
    pub(super) bytes: Range<usize>,
    /// A byte of the text at or near the first match.
    pub(super) match_at: usize,
}

/// What one look through a text found.
#[derive(Default)]
pub(super) struct Scan {
    pub(super) lines: Vec<Line>,
    /// The first line that was not looked at, if the scan stopped early.
    pub(super) stopped_at: Option<u32>,
}

/// The pattern would take too long on the line with this number.
pub(super) struct TooCostly(pub(super) u32);

impl Pattern {
    pub(super) fn new(text: &str, is_regex: bool, ignore_case: bool) -> Result<Self> {
        let source = if is_regex { text.to_owned() } else { regex_syntax::escape(text) };
        let config =
            syntax::Config::new().multi_line(true).crlf(true).case_insensitive(ignore_case);
        let parsed = syntax::parse_with(&source, &config).map_err(|error| {
            // The lines before the last draw the pattern, with a mark under the fault.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid_field("pattern", format_args!("is not a regular expression: {cause}"))
        })?;
        let too_large =
            || Error::too_large("pattern repeats too much: use smaller counts").in_field("pattern");
        let config = thompson::Config::new().nfa_size_limit(Some(MAX_NFA_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&parsed);
        let nfa = nfa.map_err(|_| too_large())?;
        let safe_bytes = MAX_STEPS / positions(&parsed);
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let dfa =
            DFA::builder().configure(config.minimum_cache_clear_count(Some(0))).build_from_nfa(nfa);
        let looks = parsed.properties().look_set();
        Ok(Self {
            regex: Regex::builder().build_from_hir(&parsed).map_err(|_| too_large())?,
            dfa: dfa.map_err(|_| too_large())?,
            safe_bytes,
            is_anchored_to_text: [Look::Start, Look::End, Look::EndLF]
                .iter()
                .any(|&it| looks.contains(it)),
        })
    }

    /// Looks through `text` from the line `first` on, until it has `limit` lines or `deadline` has passed.
    /// It always gets past one block.
    pub(super) fn scan(
        &self,
        text: &[u8],
        first: u32,
        limit: usize,
        deadline: Instant,
    ) -> Result<Scan, TooCostly> {
        let mut start = match first.checked_sub(2) {
            Some(breaks) => {
                memchr_iter(b'\n', text).nth(breaks as usize).map_or(text.len(), |at| at + 1)
            }
            None => {
                if text.starts_with(BOM) {
                    BOM.len()
                } else {
                    0
                }
            }
        };
        let (mut scan, mut number) = (Scan::default(), first);
        while start < text.len() {
            let block = self.block(&text[start..]);
            if self.is_anchored_to_text
                || block.len() > self.safe_bytes
                || self.regex.is_match(block)
            {
                self.scan_block(block, (start, number), limit, &mut scan.lines)?;
            }
            start += block.len();
            if scan.lines.len() == limit || start == text.len() {
                break;
            }
            number += memchr_iter(b'\n', block).count() as u32;
            if Instant::now() > deadline {
                scan.stopped_at = Some(number);
                break;
            }
        }
        Ok(scan)
    }

    /// The whole lines at the start of `text` that one search may take, and at least one.
    fn block<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let Some(head) = text.get(..self.safe_bytes.min(MAX_BLOCK_BYTES)) else { return text };
        memrchr(b'\n', head).or_else(|| memchr(b'\n', text)).map_or(text, |end| &text[..=end])
    }

    /// Adds the matching lines of a `block`, which starts at this byte and line, until there are `limit`.
    fn scan_block(
        &self,
        block: &[u8],
        (mut start, first): (usize, u32),
        limit: usize,
        found: &mut Vec<Line>,
    ) -> Result<(), TooCostly> {
        for (number, whole) in (first..).zip(block.split_inclusive(|&byte| byte == b'\n')) {
            let line = whole.strip_suffix(b"\n").map_or(whole, |it| it.trim_suffix(b"\r"));
            let found_at = if line.len() <= self.safe_bytes {
                self.regex.find(line).map(|found| found.start())
            } else {
                let input = Input::new(line).earliest(true);
                let end = self.dfa.try_search_fwd(&mut self.dfa.create_cache(), &input);
                end.map_err(|_| TooCostly(number))?.map(|end| end.offset())
            };
            if let Some(at) = found_at {
                found.push(Line { number, bytes: start..start + line.len(), match_at: start + at });
                if found.len() == limit {
                    break;
                }
            }
            start += whole.len();
        }
        Ok(())
    }
}

/// How many places in a pattern a search can be at together. A class has many states, but is one place.
fn positions(pattern: &Hir) -> usize {
    let inner: usize = pattern.kind().subs().iter().map(positions).sum();
    1 + match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(it) => inner * it.max.unwrap_or(it.min).max(1) as usize,
        _ => inner,
    }
}
