//! Where in its body to start reading a hit.

use commonplace_catalog::Concept;
use commonplace_index::{PassageScorer, Topic};
use commonplace_types::byte_offset;

use super::{ranking::Ranking, similarity::Similarity};

/// The characters that a caller is expected to read from `pos` on.
const WINDOW: usize = 2000;

/// `None` if the body has nothing to do with the question.
pub(super) fn position(ranking: &Ranking<'_>, concept: Concept<'_>) -> Option<usize> {
    let (index, compiled) = (&ranking.model.index, concept.compiled());
    let has_words = index.body_matches(concept.slot().0, &ranking.query);
    let similarity = ranking.similarity.as_ref().filter(|similarity| similarity.is_telling());
    if !has_words && (similarity.is_none() || compiled.body_chars() == 0) {
        return None;
    }
    if compiled.body_chars() <= WINDOW {
        return Some(0);
    }
    let body = ranking.model.body(concept);
    let body = compiled.blanked(&body);
    let by_words =
        || ranking.query.densest_window(&body, index.languages(concept.slot().0), WINDOW);
    similarity.and_then(|it| best_passage(ranking, it, concept, &body)).or_else(by_words)
}

/// The start of the passage that is best by words and meaning, unless some have no vector yet.
fn best_passage(
    ranking: &Ranking<'_>,
    similarity: &Similarity<'_>,
    concept: Concept<'_>,
    body: &str,
) -> Option<usize> {
    let scorer = PassageScorer::new(&ranking.model.index, &ranking.query, concept.slot().0);
    let (mut rest, mut passed) = (body, 0);
    let mut best: Option<(f32, usize)> = None;
    for (chars, of_passage) in similarity.of_passages(concept.slot()).body {
        // Two passages share a payload if the cut between them fell inside its mark.
        let start = chars.start.max(passed);
        rest = &rest[byte_offset(rest, start - passed)..];
        let (text, after) = rest.split_at(byte_offset(rest, chars.end - start));
        (rest, passed) = (after, chars.end);
        let score = scorer.score(&Topic::default(), text) + similarity.passage_score(of_passage?);
        if best.is_none_or(|(best, _)| score > best) {
            best = Some((score, chars.start));
        }
    }
    best.map(|(_, start)| start)
}
