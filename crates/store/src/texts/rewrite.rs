//! Changes how stored texts are stored, and deletes texts without harm to the deltas from them.
//!
//! All of this needs the head's lock.

use commonplace_postgres::TimeLimit;
use commonplace_runtime::{Cost, offload};
use commonplace_types::{DocumentHash, Result, TenantName};
use foldhash::HashSet;
use sqlx::{PgConnection, Row, postgres::PgRow};

use super::{
    delta_chain::{DeltaChain, TextRow},
    row_bytes,
};
use crate::{
    pool::BULK_TIMEOUT,
    row::{self, array, nullable},
};

/// About this much text is held at a time.
pub(super) const GROUP_BYTES: usize = 4 << 20;

/// A text that is stored as a delta.
pub(super) struct Delta {
    hash: DocumentHash,
    pub(super) base: DocumentHash,
    length: usize,
}

/// Cuts `items` into runs that stop as soon as they hold [`GROUP_BYTES`].
pub(super) fn groups<T>(mut items: &[T], bytes: fn(&T) -> usize) -> Vec<&[T]> {
    let mut groups = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let has_room = |item: &&T| {
            let before = total;
            total += bytes(item);
            before < GROUP_BYTES
        };
        let group;
        (group, items) = items.split_at(items.iter().take_while(has_room).count());
        groups.push(group);
    }
    groups
}

/// The texts whose base is one of `bases`.
pub(super) async fn deltas_from(
    connection: &mut PgConnection,
    tenant: &TenantName,
    bases: &[DocumentHash],
) -> Result<Vec<Delta>> {
    // The tenant is tested outside the subquery, so that the planner has only the index on bases to choose.
    const DELTAS: &str = "
        SELECT hash, base, length FROM (
            SELECT tenant, hash, base, length FROM stored_texts WHERE base = ANY ($2) OFFSET 0
        ) delta WHERE tenant = $1";
    let rows = sqlx::query(DELTAS).bind(tenant.as_str()).bind(row::hashes(bases));
    let delta = |row: PgRow| Delta {
        hash: row.get::<[u8; 32], _>("hash").into(),
        base: row.get::<[u8; 32], _>("base").into(),
        length: row.get::<i32, _>("length") as usize,
    };
    rows.map(delta).fetch_all(connection).within("postgres deltas", BULK_TIMEOUT).await
}

/// Puts `rows` in the place of the stored rows of the same texts.
pub(super) async fn replace(
    connection: &mut PgConnection,
    tenant: &TenantName,
    rows: &[TextRow],
) -> Result<()> {
    const REPLACE: &str = concat!(
        "WITH replaced AS (
            INSERT INTO stored_texts (tenant, hash, base, generation, length, content)
            SELECT $1, * FROM unnest($2::bytea[], $3::bytea[], $4::smallint[], $5::integer[], $6::bytea[])
            ON CONFLICT (tenant, hash) DO UPDATE SET base = excluded.base, generation = excluded.generation,
                length = excluded.length, content = excluded.content
            RETURNING octet_length(content) AS bytes
        ), old AS (
            SELECT (SELECT octet_length(content) FROM stored_texts WHERE tenant = $1 AND hash = wanted) AS bytes
            FROM unnest($2) wanted
        )
        UPDATE tenants SET stored_bytes = stored_bytes + (SELECT ",
        row_bytes!(),
        " FROM replaced) - (SELECT ",
        row_bytes!(),
        " FROM old) WHERE name = $1"
    );
    let replace = sqlx::query(REPLACE)
        .bind(tenant.as_str())
        .bind(array(rows, |it| *it.hash.as_bytes()))
        .bind(array(rows, |it| nullable(it.base)))
        .bind(array(rows, |it| it.generation))
        .bind(array(rows, |it| it.length))
        .bind(array(rows, |it| &*it.content))
        .execute(connection);
    replace.within("postgres replace texts", BULK_TIMEOUT).await.map(drop)
}

/// Deletes the texts of `hashes`. Each other text that is a delta from one of them is first stored anew.
pub(crate) async fn delete(
    connection: &mut PgConnection,
    tenant: &TenantName,
    hashes: &[DocumentHash],
) -> Result<()> {
    const DELETE: &str = concat!(
        "WITH deleted AS (
            DELETE FROM stored_texts WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM stored_texts WHERE tenant = $1 AND hash = going)
                FROM unnest($2::bytea[]) going
            )) RETURNING octet_length(content) AS bytes
         )
         UPDATE tenants SET text_deletions = text_deletions + 1, stored_bytes = stored_bytes - (SELECT ",
        row_bytes!(),
        " FROM deleted) WHERE name = $1"
    );
    if hashes.is_empty() {
        return Ok(());
    }
    let going: HashSet<_> = hashes.iter().copied().collect();
    let mut orphans = deltas_from(connection, tenant, hashes).await?;
    orphans.retain(|delta| !going.contains(&delta.hash));
    for group in groups(&orphans, |delta| delta.length) {
        let wanted = group.iter().map(|delta| (delta.hash, delta.length)).collect();
        let chains = DeltaChain::read(connection, tenant, &wanted).await?.by_hash;
        let rebase = |chain: &DeltaChain| chain.without_bases(|base| going.contains(&base));
        let rows = || chains.values().map(rebase).collect::<Result<Vec<_>>>();
        replace(connection, tenant, &offload(Cost::text(GROUP_BYTES), rows)?).await?;
    }
    let delete = sqlx::query(DELETE).bind(tenant.as_str()).bind(row::hashes(hashes));
    delete.execute(connection).within("postgres delete texts", BULK_TIMEOUT).await.map(drop)
}
