//! Source text, which is stored once for each tenant and hash: whole, or as a delta from another text.

mod delta;
mod delta_chain;
mod encode;
mod rewrite;
mod scan;

use std::borrow::Cow;

use commonplace_postgres::TimeLimit;
use commonplace_runtime::{Cost, offload};
use commonplace_types::{DocumentHash, Result, RevisionId, TenantName};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, PgExecutor, Row, postgres::PgRow};

pub(crate) use self::{
    encode::{EncodedTexts, encode},
    rewrite::delete,
};
pub use self::{
    encode::{Replacement, store_as_deltas},
    scan::{Base, find},
};
use crate::{
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT},
    row, staging,
};

/// An aggregate for what rows of `stored_texts` count in a tenant's `stored_bytes`, given the column `bytes`
/// with the length of their `content`.
macro_rules! row_bytes {
    () => {
        "coalesce(sum(bytes + 150), 0)"
    };
}
pub(crate) use row_bytes;

/// A subquery for the past versions that the history of tenant `$1` still shows, and whose texts
/// must therefore be kept. Each is `(address, seq, hash)`, where revision `seq` ended that version.
///
/// Every past version is the `before` of some change. It is no longer shown if the revisions in
/// which it was current have been pruned, or if a later redaction erased it.
macro_rules! shown_past_versions {
    () => {
        "(SELECT address, seq, before AS hash FROM changes
          WHERE tenant = $1 AND before IS NOT NULL
            AND seq > (SELECT min(seq) FROM revisions WHERE tenant = $1)
            AND seq > coalesce((SELECT seq FROM erasures WHERE tenant = $1 AND hash = before), 0)
         ) past"
    };
}
pub(crate) use shown_past_versions;

/// The text in a row that has the columns of the SQL function `read_text`, unless they are null.
pub(crate) fn text_in(row: &PgRow) -> Result<Option<Cow<'_, str>>> {
    let Some(content) = row.get::<Option<&[u8]>, _>("content") else { return Ok(None) };
    let Some(deltas) = row.get::<Option<Vec<Vec<u8>>>, _>("deltas") else {
        return Ok(Some(simdutf8::basic::from_utf8(content).map_err(|_| delta::damaged())?.into()));
    };
    let mut text = Vec::with_capacity(length_in(row).unwrap_or(0).max(content.len()));
    text.extend_from_slice(content);
    deltas.iter().try_for_each(|delta| delta::apply(&mut text, delta))?;
    Ok(Some(String::from_utf8(text).map_err(|_| delta::damaged())?.into()))
}

/// The length of that text.
pub(crate) fn length_in(row: &PgRow) -> Option<usize> {
    row.get::<Option<i32>, _>("length").and_then(|length| length.try_into().ok())
}

/// Like [`text_in`], for a caller on a serving thread.
pub(crate) fn owned_text_in(row: &PgRow) -> Result<Option<String>> {
    // Rebuilding a text is many times quicker than compiling it.
    let cost = Cost::text(length_in(row).unwrap_or(0) / 16);
    offload(cost, || Ok(text_in(row)?.map(Cow::into_owned)))
}

/// The texts of `hashes`, in order. One is `None` if it is not stored, or was erased after `at`.
///
/// Without `at`, they are read for the present.
pub async fn fetch(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    hashes: &[DocumentHash],
    at: Option<RevisionId>,
) -> Result<Vec<Option<String>>> {
    let mut texts = Vec::with_capacity(hashes.len());
    let receive = |text| {
        texts.push(text);
        Ok(())
    };
    fetch_each(database, tenant, hashes, at, receive).await.map(|()| texts)
}

/// Like [`fetch`], but hands `receive` each text as it comes, and stops if that fails.
pub async fn fetch_each(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    hashes: &[DocumentHash],
    at: Option<RevisionId>,
    mut receive: impl FnMut(Option<String>) -> Result<()> + Send,
) -> Result<()> {
    const FETCH: &str = "
        SELECT text.* FROM unnest($2::bytea[]) WITH ORDINALITY AS wanted (hash, place)
        LEFT JOIN LATERAL read_text_at($1, wanted.hash, $3) text ON true ORDER BY place";
    let query = sqlx::query(FETCH).bind(tenant.as_str()).bind(row::hashes(hashes));
    let mut rows = query.bind(at.map_or(i64::MAX, RevisionId::seq)).fetch(database);
    let receive_all = async {
        while let Some(row) = rows.try_next().await? {
            if let Err(error) = owned_text_in(&row).and_then(&mut receive) {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    };
    receive_all.within("postgres texts", TEXT_TIMEOUT).await?
}

/// Deletes those of `candidates` that no document, import or past version needs. The head must be
/// locked.
pub(crate) async fn delete_unneeded(
    connection: &mut PgConnection,
    tenant: &TenantName,
    candidates: Vec<[u8; 32]>,
) -> Result<()> {
    const UNNEEDED: &str = concat!(
        "SELECT unnest($2::bytea[])
         EXCEPT SELECT hash FROM documents WHERE tenant = $1
         EXCEPT SELECT hash FROM ",
        shown_past_versions!(),
    );
    let unneeded =
        sqlx::query(UNNEEDED).bind(tenant.as_str()).bind(candidates).map(row::first_hash);
    let unneeded = unneeded.fetch_all(&mut *connection);
    let unneeded = unneeded.within("postgres unneeded texts", BULK_TIMEOUT).await?;
    staging::delete_unclaimed(connection, tenant, &unneeded).await
}
