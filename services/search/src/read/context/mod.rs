//! The passages that best answer a question, within a budget.
//!
//! The best concepts are cut into pieces, each piece is scored, and the budget goes to the best
//! pieces. Those that turn out to be neighbours are joined into one passage.

mod candidates;
mod excerpt;
mod fields;
mod score;

use candidates::{Candidate, Source, candidates};
use commonplace_proto::v1::{GetContextRequest, GetContextResponse, Passage, SearchMode};
use commonplace_types::Result;
use excerpt::excerpt;
use foldhash::HashSet;

use super::{
    fusion::Feedback,
    ranking::{Best, Ranking, check_mode, check_question, check_range},
    selection::Selection,
};
use crate::{
    effort::{Effort, Halt, PER_BYTE_SCANNED, PER_BYTE_SENT},
    read::request::{Read, ReadContext, superseded_by},
};

const DEFAULT_BUDGET: i64 = 4000;
/// This many concepts are read, and one more for each so many characters of budget.
const FEWEST_CONCEPTS: usize = 16;
const BUDGET_PER_CONCEPT: usize = 250;
/// No further concept is read once this much has been.
const MOST_BYTES_READ: usize = 16 << 20;
/// When nothing matches well, no more than this is given.
const WEAK_BUDGET: usize = 600;
/// A piece of this many bytes that repeats another is boilerplate, not a coincidence.
const MIN_REPEAT_BYTES: usize = 200;
/// With fewer characters of the budget left than this, no useful passage fits.
const MIN_BUDGET_LEFT: usize = 40;
/// Once a better piece has not fitted, one shorter than this would be taken only for being small.
const MIN_FILLER_CHARS: usize = 80;
/// Part of a block needs at least this many characters to make sense.
const MIN_EXCERPT_CHARS: usize = 400;

impl Read for GetContextRequest {
    type Answer = GetContextResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        check_question(&self.q)?;
        check_mode(self.mode)?;
        check_range("budget", self.budget, 100..=200_000)
    }

    fn hybrid_question(&self) -> Option<&str> {
        let by_default = self.mode() == SearchMode::Unspecified && self.at.is_empty();
        (by_default || self.mode() == SearchMode::Hybrid).then_some(&self.q)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let budget = self.budget.unwrap_or(DEFAULT_BUDGET) as usize;
        effort.spend(budget, PER_BYTE_SENT)?;
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref())?;
        let ranking = Ranking::new(context, &self.q, selection, effort)?;
        let concepts = FEWEST_CONCEPTS + budget / BUDGET_PER_CONCEPT;
        let Best { ranked: mut sources, is_weak } =
            ranking.best(concepts, Feedback::Skip, effort)?;
        let budget = if is_weak { budget.min(WEAK_BUDGET) } else { budget };
        let mut bytes = 0;
        sources.retain(|source| {
            let fits = bytes < MOST_BYTES_READ;
            bytes += if fits { source.concept.document().bytes() as usize } else { 0 };
            fits
        });
        effort.spend(bytes, 2 * PER_BYTE_SCANNED)?;

        let sources = sources.into_iter().map(|ranked| Source::new(&ranking, ranked));
        let sources: Vec<_> = sources.collect();
        let all = sources.iter().flat_map(|source| candidates(source, budget)).collect();
        let all = score::best_first(all, ranking.similarity.as_ref());
        let passages = join(choose(all, &ranking, budget));
        Ok(GetContextResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            snapshot: context.snapshot(),
            retrieval: Some(ranking.retrieval(is_weak)),
            passages: passages.iter().map(|passage| describe(passage, context)).collect(),
        })
    }
}

/// The best of `all` that fit in `budget` together, best first.
fn choose<'a>(all: Vec<Candidate<'a>>, ranking: &Ranking<'_>, budget: usize) -> Vec<Candidate<'a>> {
    let (mut chosen, mut texts, mut budget_left) = (Vec::new(), HashSet::default(), budget);
    let mut shortest = 0;
    for mut candidate in all {
        if budget_left < MIN_BUDGET_LEFT {
            break;
        }
        let whole = candidate.text;
        if candidate.piece.chars.len() > budget && budget_left >= MIN_EXCERPT_CHARS.min(budget) {
            let languages = ranking.model.index.languages(candidate.slot().0);
            candidate.piece =
                excerpt(&candidate.piece, whole, &ranking.query, languages, budget_left);
        }
        if !(shortest..=budget_left).contains(&candidate.piece.chars.len()) {
            shortest = MIN_FILLER_CHARS;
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
        let adjoins = earlier.precedes(later) && earlier.section == later.section;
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
    let status = concept.status(context.now);
    Passage {
        id: concept.id().into(),
        section: section.unwrap_or(fields::SECTION).into(),
        status: (!status.is_empty()).then(|| status.into()),
        start: chars.start as u32,
        end: chars.end as u32,
        total: concept.compiled().body_chars() as u32,
        text: text.into(),
        similarity: passage.similarity,
        stamp: concept.stamp().map(Into::into),
        superseded_by: superseded_by(concept),
    }
}
