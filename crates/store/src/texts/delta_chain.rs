//! A stored text with those that it is rebuilt from, and the choice of how to store its next version.
//!
//! Versions are stored as *skip deltas*. A version's *generation* is one more than that of the version
//! before. Its base is the version whose generation is the same without the lowest set bit. So a chain
//! has as many deltas as its generation has set bits, and a changed byte is stored about that often.

use std::{borrow::Cow, sync::Arc};

use commonplace_postgres::TimeLimit;
use commonplace_types::{DocumentHash, Result, TenantName};
use foldhash::HashMap;
use sqlx::{PgConnection, Row};

use super::delta;
use crate::{
    append::TextsByHash,
    pool::BULK_TIMEOUT,
    row::{Columns, array},
};

/// A shorter text is stored whole. It fits a page of the table, and is read in one step.
pub(crate) const MIN_DELTA_TEXT_BYTES: usize = 8 << 10;
/// After this many versions one is stored whole, so that no chain has more than 12 deltas.
const GENERATIONS: i16 = 1 << 12;

/// A row of `stored_texts`.
#[derive(Clone)]
pub(crate) struct TextRow {
    pub(crate) hash: DocumentHash,
    /// If there is one, `content` is a delta from it.
    pub(crate) base: Option<DocumentHash>,
    pub(crate) generation: i16,
    /// The length of the text, if `content` is a delta.
    pub(crate) length: Option<i32>,
    pub(crate) content: Arc<[u8]>,
}

impl TextRow {
    pub(super) fn whole(hash: DocumentHash, content: Arc<[u8]>) -> Self {
        Self { hash, base: None, generation: 0, length: None, content }
    }
}

/// A whole text, and then deltas, each from the one before. The empty chain stands for no text.
#[derive(Clone, Default)]
pub(super) struct DeltaChain(Vec<TextRow>);

/// What [`DeltaChain::read`] found.
#[derive(Default)]
pub(super) struct StoredChains {
    pub(super) by_hash: HashMap<DocumentHash, DeltaChain>,
    /// The tenant's count of deletions at that moment, if it found any chain.
    pub(super) deletions: Option<i64>,
}

impl DeltaChain {
    /// The chains of those `wanted` texts that are stored, and are no longer than the length beside them.
    pub(super) async fn read(
        connection: &mut PgConnection,
        tenant: &TenantName,
        wanted: &HashMap<DocumentHash, usize>,
    ) -> Result<StoredChains> {
        const CHAINS: &str = "
            SELECT wanted.hash AS wanted, link.*, (SELECT text_deletions FROM tenants WHERE name = $1)
            FROM unnest($2::bytea[], $3::bigint[]) AS wanted (hash, max_length), text_chain($1, wanted.hash) link
            WHERE (SELECT length FROM read_text($1, wanted.hash)) <= max_length";
        let wanted: Vec<_> = wanted.iter().collect();
        let rows = sqlx::query(CHAINS)
            .bind(tenant.as_str())
            .bind(array(&wanted, |(hash, _)| *hash.as_bytes()))
            .bind(array(&wanted, |(_, length)| **length as i64))
            .fetch_all(connection);
        let mut found = StoredChains::default();
        for row in rows.within("postgres chains", BULK_TIMEOUT).await? {
            let (wanted, hash) =
                row.hash("wanted").zip(row.hash("hash")).ok_or_else(delta::damaged)?;
            let whole = TextRow::whole(hash, row.get::<&[u8], _>("content").into());
            let link =
                TextRow { base: row.hash("base"), generation: row.get("generation"), ..whole };
            found.by_hash.entry(wanted).or_default().0.push(link);
            found.deletions = row.get("text_deletions");
        }
        for Self(links) in found.by_hash.values_mut() {
            links.sort_unstable_by_key(|link| link.generation);
            if links[0].base.is_some() {
                return Err(delta::damaged());
            }
        }
        Ok(found)
    }

    /// The row of the text that it leads to. It must not be empty.
    pub(super) fn row(&self) -> &TextRow {
        &self.0[self.0.len() - 1]
    }

    /// The text that it leads to.
    pub(super) fn text(&self) -> Result<Cow<'_, [u8]>> {
        let Some((whole, deltas)) = self.0.split_first() else { return Ok(Cow::default()) };
        let mut text = Cow::Borrowed(&*whole.content);
        for link in deltas {
            delta::apply(text.to_mut(), &link.content)?;
        }
        Ok(text)
    }

    /// The chain of `text`, which is the version after this one's. A base that is `at_hand` is not rebuilt.
    pub(super) fn next_version(
        &self,
        hash: DocumentHash,
        text: Arc<[u8]>,
        at_hand: &TextsByHash,
    ) -> Result<Self> {
        let generation = self.0.last().map_or(0, |last| (last.generation + 1) % GENERATIONS);
        let bases = self.0.partition_point(|link| {
            link.generation <= generation - generation.isolate_lowest_one()
        });
        let bases = if generation == 0 { 0 } else { bases.max(1) };
        Self(self.0[..bases].to_vec()).with(hash, generation, text, at_hand)
    }

    /// The same text, stored so that it needs none of its bases from the first that `is_going`.
    pub(super) fn without_bases(&self, is_going: impl Fn(DocumentHash) -> bool) -> Result<TextRow> {
        let TextRow { hash, generation, .. } = *self.row();
        let kept = self.0[..self.0.len() - 1].iter().take_while(|link| !is_going(link.hash));
        let chain = Self(kept.cloned().collect()).with(
            hash,
            generation,
            self.text()?.into(),
            &TextsByHash::new(),
        )?;
        // Its generation stays, so that it is still between those of its bases and its own deltas.
        Ok(TextRow { generation, ..chain.row().clone() })
    }

    /// This chain and a delta to `text` or, if that would save little or be slow to read, `text` whole.
    fn with(
        mut self,
        hash: DocumentHash,
        generation: i16,
        text: Arc<[u8]>,
        at_hand: &TextsByHash,
    ) -> Result<Self> {
        let chain_bytes: usize = self.0.iter().map(|link| link.content.len()).sum();
        let max_chain_bytes = text.len() + text.len() / 4;
        if text.len() >= MIN_DELTA_TEXT_BYTES && !self.0.is_empty() && chain_bytes < max_chain_bytes
        {
            let base = at_hand.get(&self.row().hash).map(|base| base.as_bytes().into());
            let delta = delta::between(&base.map_or_else(|| self.text(), Ok)?, &text)?;
            if delta.len() <= text.len() / 2 && chain_bytes + delta.len() <= max_chain_bytes {
                let (base, length) = (Some(self.row().hash), Some(text.len() as i32));
                self.0.push(TextRow { hash, base, generation, length, content: delta.into() });
                return Ok(self);
            }
        }
        Ok(Self(vec![TextRow::whole(hash, text)]))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn noise(random: &mut StdRng, length: usize) -> Vec<u8> {
        (0..length).map(|_| random.random_range(b'a'..=b'z')).collect()
    }

    fn next(chain: &DeltaChain, text: &[u8]) -> DeltaChain {
        chain.next_version(DocumentHash::of(text), text.into(), &TextsByHash::new()).unwrap()
    }

    #[test]
    fn any_run_of_edits_reads_back_from_a_short_chain() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut text, mut chain, mut deltas) =
            (noise(&mut random, 20_000), DeltaChain::default(), 0);
        for _ in 0..600 {
            for _ in 0..random.random_range(0..3) {
                let start = random.random_range(0..=text.len());
                let most = if random.random_ratio(1, 40) { 9000 } else { 30 };
                let end = text.len().min(start + random.random_range(0..most));
                let length = random.random_range(0..most);
                text.splice(start..end, noise(&mut random, length));
            }
            chain = next(&chain, &text);
            assert_eq!(chain.text().unwrap(), text);
            assert!(chain.0.len() as u32 <= 1 + chain.row().generation.count_ones());
            assert!(chain.0.iter().map(|it| it.content.len()).sum::<usize>() <= text.len() * 5 / 4);
            deltas += usize::from(chain.row().base.is_some());
        }
        assert!(deltas > 300, "{deltas}");
    }

    #[test]
    fn an_appended_line_is_stored_a_few_times_however_long_the_text_is() {
        let mut random = StdRng::seed_from_u64(2);
        let (mut text, mut stored) = (noise(&mut random, 100_000), 0);
        let mut chain = next(&DeltaChain::default(), &text);
        for _ in 0..GENERATIONS + 10 {
            text.extend(noise(&mut random, 5));
            chain = next(&chain, &text);
            stored += chain.row().content.len();
            assert!(chain.0.len() <= 13);
        }
        assert_eq!((chain.row().generation, &*chain.text().unwrap()), (10, &*text));
        assert!(stored < 400_000, "{stored}");
    }

    #[test]
    fn edits_at_both_ends_of_a_long_text_make_a_small_delta() {
        let old = noise(&mut StdRng::seed_from_u64(3), 4 << 20);
        let new = [b"updated: today", &old[3..], b"one more line"].concat();
        let (delta, mut text) = (delta::between(&old, &new).unwrap(), old);
        delta::apply(&mut text, &delta).unwrap();
        assert!(text == new && delta.len() < 2000, "{}", delta.len());
    }

    #[test]
    fn a_damaged_delta_is_an_error_or_another_text_and_never_a_panic() {
        let old = b"the kiln is fired to cone six".repeat(4);
        let new = [&old[..40], b"ten, and not to cone six", &old[90..]].concat();
        let delta = delta::between(&old, &new).unwrap();
        for place in 0..delta.len() {
            assert!(delta::apply(&mut old.clone(), &delta[..place]).is_err());
            let (mut damaged, mut text) = (delta.clone(), old.clone());
            damaged[place] ^= 0xff;
            assert!(delta::apply(&mut text, &damaged).is_err() || text != new);
        }
    }
}
