//! Ranks concepts by words and by meaning together.
//!
//! Each way nominates its best concepts, and every nominee is then scored in both.

use commonplace_catalog::{Concept, Slot};
use commonplace_passages::Nearest;
use foldhash::{HashMap, HashSet};

use super::{
    ranking::{Ranked, Ranking},
    similarity::{MIN_SIMILARITY, Similarity, assumed_similarity},
};

/// Each way nominates this many concepts, or as many as were asked for.
pub(super) const NOMINEES: usize = 100;
/// The scan picks this many passages by their signs for each concept that it may nominate.
const PASSAGES_PER_NOMINEE: usize = 3;
/// The weight of similarity, where that of words is 1.
const MEANING_WEIGHT: f32 = 3.0;
/// Pseudo-relevance feedback: the question moves this far towards this many of the best hits.
const FEEDBACK_WEIGHT: f32 = 0.5;
const FEEDBACK_HITS: usize = 5;
/// The best concept by words stands no lower than this, counted from 0. The nearest in meaning, if it is near, stands
/// at most one lower.
const LOWEST_PLACE_OF_BEST: usize = 2;

/// Whether to refine the question by its best hits. That helps to order concepts, but not passages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feedback {
    Use,
    Skip,
}

pub(super) struct Fused<'a> {
    /// Best first.
    pub(super) ranked: Vec<Ranked<'a>>,
    /// That of the nearest passage.
    pub(super) best_similarity: f32,
    pub(super) best_by_words_has_vector: bool,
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
) -> Fused<'a> {
    let mut nominees = nominate(ranking, similarity, by_words, count);
    let best_by_words = by_words.first().map(|best| best.concept.slot());
    let is_best_by_words = |it: &Nominee<'_>| Some(it.ranked.concept.slot()) == best_by_words;
    let measured = nominees.iter().filter_map(|it| Some((it.nearest?, it.ranked.concept.id())));
    let nearest =
        measured.max_by(|a, b| a.0.cosine.total_cmp(&b.0.cosine).then(b.1.cmp(a.1))).map(|it| it.0);
    let best_similarity = nearest.map_or(0.0, |nearest| similarity.scale(nearest.cosine));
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
    let nearest = nearest.filter(|_| similarity.is_good(best_similarity)).map(|it| Slot(it.slot));
    raise(&mut nominees, LOWEST_PLACE_OF_BEST.max(rare), [best_by_words, nearest]);
    Fused {
        ranked: nominees.into_iter().map(|it| it.ranked).collect(),
        best_similarity,
        best_by_words_has_vector: !is_unmeasured,
        has_rare_identifier: rare > 0,
    }
}

/// Moves each of `slots` that stands below the place `lowest` up to there. The first ends up highest.
fn raise(nominees: &mut [Nominee<'_>], lowest: usize, slots: [Option<Slot>; 2]) {
    for slot in slots.into_iter().rev().flatten() {
        let place = nominees.iter().position(|it| it.ranked.concept.slot() == slot);
        if let Some(place) = place.filter(|&place| place > lowest) {
            nominees[place].ranked.strength = nominees[lowest].ranked.strength;
            nominees[lowest..=place].rotate_right(1);
        }
    }
}

fn nominate<'a>(
    ranking: &Ranking<'a>,
    similarity: &Similarity<'_>,
    by_words: &[Ranked<'a>],
    count: usize,
) -> Vec<Nominee<'a>> {
    let (catalog, index) = (&ranking.model.catalog, &ranking.model.index);
    let (vectors, query) = (&similarity.index, similarity.query);
    let rare: HashSet<_> = index
        .with_rare_identifier(&ranking.query)
        .filter(|&it| ranking.selection.admits(Slot(it)))
        .collect();
    let worded = by_words.iter().map(|it| it.concept.slot().0).chain(rare.iter().copied());

    let mut scanned = vectors
        .scan(&query.vector, count * PASSAGES_PER_NOMINEE, |it| ranking.selection.admits(Slot(it)));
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
    let best_share = by_words.first().map_or(0.0, |best| best.share);
    let nominee = |(slot, nearest)| {
        let (concept, share) = (catalog.readable(Slot(slot))?, score(slot).share());
        let ranked = Ranked { concept, strength: 0.0, share };
        let has_rare_identifier = rare.contains(&slot);
        Some(Nominee {
            ranked,
            words: similarity.relative_words(share, best_share),
            nearest,
            has_rare_identifier,
        })
    };
    nearest.into_iter().filter_map(nominee).collect()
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
