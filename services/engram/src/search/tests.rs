use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{members::Candidates, segment};

const WORDS: [(&str, f64); 4] = [("dense", 0.6), ("common", 0.1), ("rare", 0.004), ("none", 0.0)];

fn random_vocabularies(rng: &mut StdRng, count: usize) -> Vec<String> {
    let mut vocabulary = |seq| {
        let held = WORDS.iter().filter(|(_, share)| rng.random_bool(*share));
        held.map(|(word, _)| format!("'{word}' ")).collect::<String>() + &format!("'n{seq}'")
    };
    (0..count).map(&mut vocabulary).collect()
}

fn lookup(pages: &[segment::Page], word: &str) -> Option<Vec<u8>> {
    let page = pages.iter().find(|page| page.words.last() >= Some(&word))?;
    Some(page.members[page.words.iter().position(|held| *held == word)?].clone())
}

#[test]
fn intersecting_segments_equals_a_scan() {
    let mut rng = StdRng::seed_from_u64(7);
    let board = random_vocabularies(&mut rng, 3000);
    let mut segments = Vec::new();
    let mut start = 0;
    while start < board.len() {
        let stop = (start + rng.random_range(1..700)).min(board.len());
        segments.push((start as i64, segment::pages(start as i64, &board[start..stop])));
        start = stop;
    }
    for _ in 0..300 {
        let start = rng.random_range(0..3000);
        let seqs = start..rng.random_range(start + 1..=3000);
        let words = [0, 1].map(|_| WORDS[rng.random_range(0..WORDS.len())].0);

        let mut candidates = Candidates::all(seqs.clone());
        for word in words {
            let sets = segments.iter().filter_map(|(at, pages)| Some((*at, lookup(pages, word)?)));
            candidates.keep(&sets.collect::<Vec<_>>());
        }
        let holds = |seq: &i64| words.iter().all(|word| board[*seq as usize].contains(word));
        let expected: Vec<i64> = seqs.rev().filter(holds).collect();
        assert_eq!(candidates.newest_first().collect::<Vec<_>>(), expected);
        assert_eq!(candidates.count(), expected.len());
        let span = candidates.span().unwrap_or_default();
        assert!(expected.iter().all(|seq| span.contains(seq)));
    }
}

#[test]
fn every_page_of_a_full_segment_fits_a_postgres_block() {
    let board = random_vocabularies(&mut StdRng::seed_from_u64(8), segment::MAX_ENGRAMS as usize);
    for page in segment::pages(63, &board) {
        let words = page.words.iter().map(|word| word.len());
        let elements = words.chain(page.members.iter().map(Vec::len));
        assert!(elements.map(|bytes| bytes + 7).sum::<usize>() < 7000);
    }
}
