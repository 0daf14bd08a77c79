//! Orders the pieces of all concepts.

use foldhash::HashMap;

use super::candidates::Candidate;
use crate::read::similarity::{Similarity, assumed_similarity};

/// How much a piece gains from the better of the two beside it. An answer often follows the
/// passage that names its subject.
const NEIGHBOUR_WEIGHT: f32 = 0.5;
/// How much a piece gains from how well its whole concept matches the question's words.
const CONCEPT_WEIGHT: f32 = 0.3;
/// The share of its score that a heading keeps if no text is under it, since it answers nothing.
const BARE_HEADING_SHARE: f32 = 0.5;
/// A piece that scores less than this share of the best one is not worth its characters.
const MIN_SCORE_RATIO: f32 = 0.2;

/// Those of `all` that are worth giving, best first. They must come in the order of their texts.
pub(super) fn best_first<'a>(
    all: Vec<Candidate<'a>>,
    similarity: Option<&Similarity<'_>>,
) -> Vec<Candidate<'a>> {
    let best_words = all.iter().map(|it| it.words).fold(f32::MIN_POSITIVE, f32::max);
    let best_similarity = all.iter().filter_map(|it| it.similarity).fold(0.0, f32::max);
    let share = |it: &Candidate<'_>| if it.is_bare_heading() { BARE_HEADING_SHARE } else { 1.0 };
    let own_score = |it: &Candidate<'_>| {
        let meaning = similarity.map_or(0.0, |scale| {
            let assumed =
                || assumed_similarity(scale.relative_words(it.words, best_words), best_similarity);
            scale.passage_score(it.similarity.unwrap_or_else(assumed))
        });
        share(it) * (it.words + meaning)
    };
    let own: Vec<_> = all.iter().map(own_score).collect();
    let mut neighbours = vec![0.0_f32; all.len()];
    for later in (1..all.len()).filter(|&later| all[later - 1].precedes(&all[later])) {
        neighbours[later] = own[later - 1];
        neighbours[later - 1] = neighbours[later - 1].max(own[later]);
    }

    let concept = |it: &Candidate<'_>| share(it) * CONCEPT_WEIGHT * it.source.ranked.share;
    let scored = all.into_iter().zip(own).zip(neighbours).filter_map(|((it, own), neighbour)| {
        let score = if it.is_bare_heading() { own } else { own + NEIGHBOUR_WEIGHT * neighbour };
        (score > 0.0 || it.is_always_offered).then(|| (score + concept(&it), it))
    });
    let mut scored: Vec<_> = scored.collect();
    // Stable, so that equals keep the order of their concepts and their places in them.
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    // Many chance words must not bury a paraphrase, so the piece that is nearest in meaning is third at worst.
    if similarity.is_some_and(|scale| scale.is_good(best_similarity)) {
        raise_best(&mut scored, 1, |it| it.similarity);
    }
    // A rare word means little to a model, so the piece that is best by words is second at worst.
    raise_best(&mut scored, 1, |it| (it.words > 0.0).then(|| share(it) * it.words + concept(it)));
    lift_successors(&mut scored);
    let weakest = scored.first().map_or(0.0, |(best, _)| best * MIN_SCORE_RATIO);
    scored.into_iter().filter(|(score, _)| *score >= weakest).map(|(_, it)| it).collect()
}

/// Moves the first of the pieces that are best by `measure` up to the place `lowest`, if it stands below that.
fn raise_best(
    scored: &mut [(f32, Candidate<'_>)],
    lowest: usize,
    measure: impl Fn(&Candidate<'_>) -> Option<f32>,
) {
    let measured =
        scored.iter().enumerate().rev().filter_map(|(place, (_, it))| Some((place, measure(it)?)));
    let best = measured.max_by(|(_, a), (_, b)| a.total_cmp(b));
    if let Some((place, _)) = best.filter(|&(place, _)| place > lowest) {
        scored[place].0 = scored[lowest].0;
        scored[lowest..=place].rotate_right(1);
    }
}

/// Raises the pieces of each successor until its best comes before all of the concepts that it replaces.
fn lift_successors(scored: &mut [(f32, Candidate<'_>)]) {
    if !scored.iter().any(|(_, it)| it.source.ranked.concept.is_superseded()) {
        return;
    }
    let (mut own_best, mut to_beat) = (HashMap::default(), HashMap::default());
    for (score, it) in scored.iter() {
        own_best.entry(it.slot()).or_insert_with(|| {
            for successor in it.source.ranked.concept.current_successors() {
                to_beat.entry(successor.slot()).or_insert(*score);
            }
            *score
        });
    }
    for (score, it) in scored.iter_mut() {
        let best = own_best[&it.slot()];
        if let Some(old) = to_beat.get(&it.slot()).filter(|&&old| old >= best) {
            *score = old.next_up() - (best - *score);
        }
    }
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
}
