//! Turns the new versions of documents into rows, as deltas where that pays.

use std::{collections::BTreeMap, sync::Arc};

use commonplace_runtime::{Cost, offload};
use commonplace_types::{DocumentHash, Result, TenantName};
use foldhash::{HashMap, HashSet};
use sqlx::PgConnection;

use super::{
    delta_chain::{DeltaChain, MIN_DELTA_TEXT_BYTES, StoredChains, TextRow},
    rewrite::{self, GROUP_BYTES},
};
use crate::append::{NewRows, TextsByHash};

/// A text is no base for one of less than half its length, so its chain is not read for that.
const MAX_BASE_RATIO: usize = 2;

/// The rows that a batch's texts come to.
pub(crate) struct EncodedTexts {
    /// Sorted, as in an import, so that two statements with the same texts cannot deadlock.
    pub(crate) rows: BTreeMap<DocumentHash, TextRow>,
    /// The count of deletions that the tenant must still have, if the rows rely on stored texts.
    pub(crate) deletions: Option<i64>,
}

/// A document's change from one text to another that is long enough to be a delta.
#[derive(Clone, Copy)]
pub struct Replacement {
    old: DocumentHash,
    new: DocumentHash,
    new_bytes: usize,
}

impl Replacement {
    /// `None` if the new text is always stored whole.
    pub fn new(old: DocumentHash, new: DocumentHash, new_bytes: usize) -> Option<Self> {
        (new_bytes >= MIN_DELTA_TEXT_BYTES).then_some(Self { old, new, new_bytes })
    }
}

/// The chains that are stored of the old and the new texts of `replacements`.
async fn chains_of(
    connection: &mut PgConnection,
    tenant: &TenantName,
    replacements: &[Replacement],
) -> Result<StoredChains> {
    if replacements.is_empty() {
        return Ok(StoredChains::default());
    }
    let mut wanted = HashMap::default();
    for Replacement { old, new, new_bytes } in replacements {
        for hash in [old, new] {
            let max_length = wanted.entry(*hash).or_default();
            *max_length = (MAX_BASE_RATIO * new_bytes).max(*max_length);
        }
    }
    DeltaChain::read(connection, tenant, &wanted).await
}

/// Encodes the texts of `new`. This costs a query only if a long text replaces another.
pub(crate) async fn encode(
    connection: &mut PgConnection,
    tenant: &TenantName,
    new: &NewRows,
) -> Result<EncodedTexts> {
    let changes = new.revisions.iter().flat_map(|revision| revision.real_changes());
    let replacements: Vec<_> = changes
        .filter_map(|it| Replacement::new(it.before?, it.after?, new.texts.get(&it.after?)?.len()))
        .collect();
    let StoredChains { by_hash: mut chains, deletions } =
        chains_of(connection, tenant, &replacements).await?;

    let texts = &new.texts;
    let text = |hash| Arc::<[u8]>::from(Arc::clone(&texts[&hash]));
    let mut rows: BTreeMap<_, _> = (texts.keys().filter(|hash| !chains.contains_key(hash)))
        .map(|&hash| (hash, TextRow::whole(hash, text(hash))))
        .collect();
    offload(replacements.iter().map(|it| Cost::text(it.new_bytes)).sum(), || {
        for Replacement { old, new, .. } in replacements {
            // A text keeps the row that it first got, so that no base is younger than its delta.
            if chains.contains_key(&new) {
                continue;
            }
            if rows.contains_key(&old) && !chains.contains_key(&old) {
                chains.insert(old, DeltaChain::default().next_version(old, text(old), texts)?);
            }
            let chain = chains.get(&old).cloned().unwrap_or_default().next_version(
                new,
                text(new),
                texts,
            )?;
            rows.insert(new, chain.row().clone());
            chains.insert(new, chain);
        }
        Ok(EncodedTexts { rows, deletions })
    })
}

/// Turns the new texts of `replacements`, which an import has stored whole, into deltas. The head must be
/// locked, and must move in the same transaction.
pub async fn store_as_deltas(
    connection: &mut PgConnection,
    tenant: &TenantName,
    mut replacements: Vec<Replacement>,
) -> Result<()> {
    if replacements.is_empty() {
        return Ok(());
    }
    // A text that is a base stays as it is, so no chain can come to lead through itself.
    let mut taken: HashSet<_> = replacements.iter().map(|it| it.old).collect();
    let new: Vec<_> = replacements.iter().map(|it| it.new).collect();
    taken.extend(rewrite::deltas_from(connection, tenant, &new).await?.iter().map(|it| it.base));
    replacements.retain(|it| taken.insert(it.new));

    for group in rewrite::groups(&replacements, |it| it.new_bytes) {
        let chains = chains_of(connection, tenant, group).await?.by_hash;
        let as_delta = |it: &Replacement| {
            let whole = Some(chains.get(&it.new)?.row()).filter(|row| row.base.is_none())?;
            let chain = chains.get(&it.old)?.next_version(
                it.new,
                Arc::clone(&whole.content),
                &TextsByHash::new(),
            );
            chain.map(|it| Some(it.row().clone()).filter(|row| row.base.is_some())).transpose()
        };
        let rows = || group.iter().filter_map(as_delta).collect::<Result<Vec<_>>>();
        rewrite::replace(connection, tenant, &offload(Cost::text(GROUP_BYTES), rows)?).await?;
    }
    Ok(())
}
