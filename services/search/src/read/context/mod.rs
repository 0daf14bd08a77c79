//! The passages that best answer a question, within a budget.
//!
//! The best concepts are cut into pieces, each piece is scored, and the budget goes to the best
//! pieces. Those that turn out to be neighbours are joined into one passage.

mod candidates;
mod fields;
mod pieces;

use candidates::{Candidate, Source, candidates};
use commonplace_proto::v1::{GetContextRequest, GetContextResponse, Passage};
use commonplace_types::Result;
use foldhash::HashSet;

use super::{
    ranking::{Ranking, check_question, check_range},
    selection::Selection,
};
use crate::{
    effort::{Effort, Halt, PER_BYTE_SCANNED, PER_BYTE_SENT},
    read::request::{Read, ReadContext},
};

const DEFAULT_BUDGET: i64 = 4000;
/// This many concepts are read, and one more for each so many characters of budget.
const FEWEST_CONCEPTS: usize = 16;
const BUDGET_PER_CONCEPT: usize = 250;
/// No further concept is read once this much has been.
const MOST_BYTES_READ: usize = 16 << 20;
/// A piece that scores less than this share of the best one is not worth its characters.
const MIN_SCORE_RATIO: f32 = 0.3;
/// A piece of this many bytes that repeats another is boilerplate, not a coincidence.
const MIN_REPEAT_BYTES: usize = 200;
/// With fewer characters of the budget left than this, no useful passage fits.
const MIN_BUDGET_LEFT: usize = 40;
/// Part of a block needs at least this many characters to make sense.
const MIN_EXCERPT_CHARS: usize = 400;

impl Read for GetContextRequest {
    type Answer = GetContextResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        check_question(&self.q)?;
        check_range("budget", self.budget, 100..=200_000)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let budget = self.budget.unwrap_or(DEFAULT_BUDGET) as usize;
        effort.spend(budget, PER_BYTE_SENT)?;
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref());
        let ranking = Ranking::new(context.model, &self.q, selection, effort)?;
        let mut sources = ranking.best(FEWEST_CONCEPTS + budget / BUDGET_PER_CONCEPT, effort)?;
        let mut bytes = 0;
        sources.retain(|source| {
            let has_room = bytes < MOST_BYTES_READ;
            bytes += if has_room { source.concept.document().bytes() as usize } else { 0 };
            has_room
        });
        effort.spend(bytes, 2 * PER_BYTE_SCANNED)?;

        let sources =
            sources.into_iter().map(|ranked| Source::new(context.model, &ranking, ranked));
        let sources: Vec<_> = sources.collect();
        let mut all: Vec<_> =
            sources.iter().flat_map(|source| candidates(source, budget)).collect();
        // Stable, so that equals keep the order of their concepts and their places in them.
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        let passages = join(choose(all, &ranking, budget));
        Ok(GetContextResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            snapshot: context.snapshot(),
            passages: passages.iter().map(|passage| describe(passage, context)).collect(),
        })
    }
}

/// The best of `all` that fit in `budget` together, best first.
fn choose<'a>(all: Vec<Candidate<'a>>, ranking: &Ranking<'_>, budget: usize) -> Vec<Candidate<'a>> {
    let weakest = all.first().map_or(0.0, |best| best.score * MIN_SCORE_RATIO);
    let (mut chosen, mut texts, mut budget_left) = (Vec::new(), HashSet::default(), budget);
    for mut candidate in all {
        if candidate.score < weakest || budget_left < MIN_BUDGET_LEFT {
            break;
        }
        let whole = candidate.text;
        if candidate.piece.chars.len() > budget && budget_left >= MIN_EXCERPT_CHARS.min(budget) {
            let languages = ranking.model.index.languages(candidate.slot().0);
            candidate.piece =
                candidate.piece.excerpt(whole, &ranking.query, languages, budget_left);
        }
        if candidate.piece.chars.len() > budget_left {
            continue;
        }
        let text = whole[candidate.piece.bytes.clone()].trim();
        if !text.is_empty() && (text.len() < MIN_REPEAT_BYTES || texts.insert(text)) {
            budget_left -= candidate.piece.chars.len();
            chosen.push(candidate);
        }
    }
    chosen
}

/// Joins the neighbours within each section. A passage takes the place of its best piece.
fn join(chosen: Vec<Candidate<'_>>) -> Vec<Candidate<'_>> {
    let mut placed: Vec<_> = chosen.into_iter().enumerate().collect();
    placed.sort_unstable_by_key(|(_, it)| (it.slot(), it.section.is_some(), it.piece.bytes.start));
    placed.dedup_by(|(later_place, later), (place, earlier)| {
        let adjoins = earlier.slot() == later.slot()
            && earlier.piece.bytes.end == later.piece.bytes.start
            && earlier.section == later.section;
        if adjoins {
            (earlier.piece.bytes.end, earlier.piece.chars.end) =
                (later.piece.bytes.end, later.piece.chars.end);
            *place = (*place).min(*later_place);
        }
        adjoins
    });
    placed.sort_unstable_by_key(|&(place, _)| place);
    placed.into_iter().map(|(_, passage)| passage).collect()
}

fn describe(passage: &Candidate<'_>, context: &ReadContext<'_>) -> Passage {
    let Candidate { source, text, section, piece, .. } = passage;
    let concept = source.ranked.concept;
    let untrimmed = &text[piece.bytes.clone()];
    let from_first_line = untrimmed.trim_start_matches(['\r', '\n']);
    let start = piece.chars.start + untrimmed.len() - from_first_line.len();
    let text = from_first_line.trim_end();
    let chars =
        section.map_or(0..0, |_| source.body.body_chars(start..start + text.chars().count()));
    let status = concept.compiled().status(context.now);
    Passage {
        id: concept.id().into(),
        section: section.unwrap_or(fields::SECTION).into(),
        status: (!status.is_empty()).then(|| status.into()),
        start: chars.start as u32,
        end: chars.end as u32,
        total: concept.compiled().body_chars() as u32,
        text: text.into(),
    }
}
