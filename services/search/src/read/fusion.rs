//! Ranks concepts by words and by meaning together.
//!
//! Each way nominates its best concepts, and every nominee is then scored in both.

use commonplace_catalog::{Concept, Slot};
use commonplace_passages::Nearest;
use foldhash::{HashMap, HashSet};

use super::{
    ranking::{Ranked, Ranking},
    similarity::{MIN_SIMILARITY, PER_VECTOR, Similarity, assumed_similarity},
};
use crate::effort::{Effort, Halt};

/// Each way nominates this many concepts, or as many as were asked for.
pub(super) const NOMINEES: usize = 100;
/// The scan picks this many passages by their signs for each concept that it may nominate.
const PASSAGES_PER_NOMINEE: usize = 3;
/// The weight of similarity, where that of words is 1.
const MEANING_WEIGHT: f32 = 3.0;
/// Scores by words are relative to the best one, or to this if that is less. One chance word in a
/// small tenant is then not taken for a perfect match.
const MIN_BEST_SHARE: f32 = 0.2;
/// Pseudo-relevance feedback: the question moves this far towards this many of the best hits.
const FEEDBACK_WEIGHT: f32 = 0.5;
const FEEDBACK_HITS: usize = 5;
/// The best concept by words stands no lower than this, counted from 0.
const LOWEST_PLACE_OF_BEST_BY_WORDS: usize = 2;
/// The cost of scanning one passage's signs, and of asking a filter about it.
const PER_PASSAGE_SCANNED: usize = 2;
const PER_PASSAGE_FILTERED: usize = 30;

/// Whether to refine the question by its best hits. That helps to order concepts, but not passages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feedback {
    Use,
    Skip,
}

pub(super) struct Fused<'a> {
    /// Best first.
    pub(super) ranked: Vec<Ranked<'a>>,
    /// That of the nearest passage. `None` if the concept that is best by words has no vector yet.
    pub(super) best_similarity: Option<f32>,
    pub(super) has_rare_identifier: bool,
}

struct Nominee<'a> {
    ranked: Ranked<'a>,
    /// Its score by words, from 0 to 1 for the best.
    words: f32,
    nearest: Option<Nearest>,
    has_rare_identifier: bool,
}

/// `by_words` are the best concepts by words, and `count` is how many the scan may add.
pub(super) fn fuse<'a>(
    ranking: &Ranking<'a>,
    similarity: &Similarity<'_>,
    (by_words, count): (&[Ranked<'a>], usize),
    feedback: Feedback,
    effort: &mut Effort,
) -> Result<Fused<'a>, Halt> {
    let mut nominees = nominate(ranking, similarity, by_words, count, effort)?;
    let best_by_words = by_words.first().map(|best| best.concept.slot());
    let is_best_by_words = |it: &Nominee<'_>| Some(it.ranked.concept.slot()) == best_by_words;
    let cosines = nominees.iter().filter_map(|it| Some(it.nearest?.cosine));
    let best_similarity = similarity.scale(cosines.fold(-1.0, f32::max));
    let is_unmeasured = nominees.iter().any(|it| is_best_by_words(it) && it.nearest.is_none());

    let is_similar =
        |it: Nearest| similarity.is_telling() && similarity.scale(it.cosine) >= MIN_SIMILARITY;
    nominees.retain(|it| it.words > 0.0 || it.nearest.is_some_and(is_similar));
    sort(&mut nominees, similarity, |nearest| nearest.cosine);
    if feedback == Feedback::Use {
        let best: Vec<_> =
            nominees.iter().filter_map(|it| it.nearest).take(FEEDBACK_HITS).collect();
        let moved =
            similarity.index.moved_towards(&similarity.query.vector, &best, FEEDBACK_WEIGHT);
        sort(&mut nominees, similarity, |nearest| similarity.index.cosine(nearest, &moved));
    }

    let rare = nominees.iter().take_while(|it| it.has_rare_identifier).count();
    let lowest = LOWEST_PLACE_OF_BEST_BY_WORDS.max(rare);
    if let Some(place) = nominees.iter().position(is_best_by_words).filter(|&place| place > lowest)
    {
        nominees[place].ranked.strength = nominees[lowest].ranked.strength;
        nominees[lowest..=place].rotate_right(1);
    }
    Ok(Fused {
        ranked: nominees.into_iter().map(|it| it.ranked).collect(),
        best_similarity: (!is_unmeasured).then_some(best_similarity),
        has_rare_identifier: rare > 0,
    })
}

fn nominate<'a>(
    ranking: &Ranking<'a>,
    Similarity { index: vectors, query, known_share: known }: &Similarity<'_>,
    by_words: &[Ranked<'a>],
    count: usize,
    effort: &mut Effort,
) -> Result<Vec<Nominee<'a>>, Halt> {
    let (catalog, index) = (&ranking.model.catalog, &ranking.model.index);
    let unfiltered = ranking.selection.is_everything();
    effort.spend(
        vectors.passages(),
        if unfiltered { PER_PASSAGE_SCANNED } else { PER_PASSAGE_FILTERED },
    )?;
    let rare: HashSet<_> =
        index.with_rare_identifier(&ranking.query).filter(|&it| ranking.admits(Slot(it))).collect();
    let worded = by_words.iter().map(|it| it.concept.slot().0).chain(rare.iter().copied());
    let compared: usize = worded.clone().map(|slot| vectors.passage_count(slot)).sum();
    effort.spend(compared + count * PASSAGES_PER_NOMINEE, PER_VECTOR)?;

    let mut scanned =
        vectors.scan(&query.vector, count * PASSAGES_PER_NOMINEE, |it| ranking.admits(Slot(it)));
    let id = |it: &Nearest| catalog.readable(Slot(it.slot)).map(Concept::id);
    if scanned.len() > count {
        scanned.select_nth_unstable_by(count, |a, b| {
            b.cosine.total_cmp(&a.cosine).then_with(|| id(a).cmp(&id(b)))
        });
        scanned.truncate(count);
    }
    let mut nearest: HashMap<_, _> = scanned.into_iter().map(|it| (it.slot, Some(it))).collect();
    for slot in worded {
        nearest.entry(slot).or_insert_with(|| vectors.nearest_in(slot, &query.vector));
    }

    let score = index.scorer(&ranking.query);
    let best_share = by_words.first().map_or(0.0, |best| best.share * known).max(MIN_BEST_SHARE);
    let nominee = |(slot, nearest)| {
        let (concept, share) = (catalog.readable(Slot(slot))?, score(slot).share());
        let ranked = Ranked { concept, strength: 0.0, share };
        let has_rare_identifier = rare.contains(&slot);
        Some(Nominee { ranked, words: share * known / best_share, nearest, has_rare_identifier })
    };
    Ok(nearest.into_iter().filter_map(nominee).collect())
}

/// Scores the nominees and puts the best first. Those with a rare identifier take the upper half of the scale.
fn sort(
    nominees: &mut [Nominee<'_>],
    similarity: &Similarity<'_>,
    cosine: impl Fn(Nearest) -> f32,
) {
    let measure = |it: &Nominee<'_>| it.nearest.map(|nearest| similarity.scale(cosine(nearest)));
    let measured: Vec<_> = nominees.iter().map(measure).collect();
    let best = measured.iter().flatten().copied().fold(0.0, f32::max);
    let weight = MEANING_WEIGHT * similarity.trust();
    let any_is_rare = nominees.iter().any(|it| it.has_rare_identifier);
    for (nominee, measured) in nominees.iter_mut().zip(measured) {
        let meaning = measured.unwrap_or_else(|| assumed_similarity(nominee.words, best));
        let score = (nominee.words + weight * meaning) / (1.0 + weight);
        let half = f32::from(nominee.has_rare_identifier);
        nominee.ranked.strength = if any_is_rare { (half + score) / 2.0 } else { score };
    }
    nominees.sort_unstable_by(|Nominee { ranked: a, .. }, Nominee { ranked: b, .. }| {
        b.strength.total_cmp(&a.strength).then_with(|| a.concept.id().cmp(b.concept.id()))
    });
}
