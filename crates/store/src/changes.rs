//! What revisions did to documents, and where documents were moved from and to.

use commonplace_postgres::TimeLimit;
use commonplace_types::{Address, Result, RevisionId, TenantName};
use sqlx::{PgConnection, PgExecutor, Row, postgres::PgRow};

use crate::{
    chain::DocumentChange,
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT},
    row::{Columns, array, parse_address},
};

/// Which documents a question about the log concerns.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    All,
    Bundle(&'a str),
    /// One document, under all that [`former_addresses`] gives.
    Document(&'a [FormerAddress]),
}

impl Subject<'_> {
    /// Ranges of addresses, as the first of each and what follows its last.
    pub(crate) fn ranges(self) -> (Vec<String>, Vec<String>) {
        // In the order of bytes, `0` follows `/`. No address holds a control character.
        let range = |start: &str, after: &str| (start.to_owned(), after.to_owned());
        match self {
            Self::All => [range("", &char::MAX.to_string().repeat(64))].into_iter().unzip(),
            Self::Bundle(name) => [(format!("{name}/"), format!("{name}0"))].into_iter().unzip(),
            Self::Document(all) => all
                .iter()
                .map(|it| range(it.address.as_str(), &format!("{}\u{1}", it.address)))
                .unzip(),
        }
    }
}

/// A change, with the number of the revision that made it.
pub struct LoggedChange {
    pub revision_number: i64,
    pub change: DocumentChange,
}

fn logged_change(row: &PgRow) -> Result<LoggedChange> {
    let origin = row.get::<Option<&str>, _>("origin").map(parse_address).transpose()?;
    let (before, after) = (row.hash("before"), row.hash("after"));
    let change = DocumentChange { address: row.address("address")?, before, after, origin };
    Ok(LoggedChange { revision_number: row.get("seq"), change })
}

/// The first `limit` changes that each of these revisions made to `subject`, in the order of `numbers`.
pub async fn made_by(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    numbers: &[i64],
    subject: Subject<'_>,
    limit: u32,
) -> Result<Vec<LoggedChange>> {
    const CHANGES: &str = "
        SELECT change.* FROM unnest($2::bigint[]) AS number,
            unnest($3::text[], $4::text[]) AS subject (first, beyond),
            LATERAL (
                SELECT seq, address, before, after, origin FROM changes
                WHERE tenant = $1 AND seq = number AND address >= first AND address < beyond
                ORDER BY address LIMIT $5
            ) change
        ORDER BY array_position($2, number), address";
    let (firsts, beyonds) = subject.ranges();
    let rows = sqlx::query(CHANGES).bind(tenant.as_str()).bind(numbers).bind(firsts).bind(beyonds);
    let rows = rows.bind(i64::from(limit)).fetch_all(database);
    rows.within("postgres changes", TEXT_TIMEOUT).await?.iter().map(logged_change).collect()
}

/// All the moves after `revision`, and the later deletions and creations at the addresses that it or they changed.
pub async fn comings_and_goings_after(
    connection: &mut PgConnection,
    tenant: &TenantName,
    revision: RevisionId,
) -> Result<Vec<LoggedChange>> {
    let rows = sqlx::query(
        "WITH later AS MATERIALIZED (
             SELECT seq, address, before, after, origin FROM changes
             WHERE tenant = $1 AND seq > $2 AND (origin IS NOT NULL OR (before IS NULL) <> (after IS NULL))
         ), followed AS (
             SELECT address FROM changes WHERE tenant = $1 AND seq = $2
             UNION SELECT address FROM later WHERE origin IS NOT NULL
         )
         SELECT * FROM later WHERE (address IN (SELECT address FROM followed)) IS TRUE",
    );
    let rows = rows.bind(tenant.as_str()).bind(revision.seq()).fetch_all(connection);
    rows.within("postgres moves", BULK_TIMEOUT).await?.iter().map(logged_change).collect()
}

/// An address whose history belongs to a document, up to some revision.
pub struct FormerAddress {
    pub address: Address,
    pub last_number: i64,
}

/// `address` up to `head` and, for each move to it, the old address up to that move, and so on back.
pub async fn former_addresses(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    address: &Address,
    head: RevisionId,
) -> Result<Vec<FormerAddress>> {
    const FORMER: &str = "
        WITH RECURSIVE former (former_address, last_seq) AS (
            SELECT $2::text COLLATE \"C\", $3::bigint
            UNION
            SELECT origin, seq FROM former, LATERAL (
                SELECT origin, max(seq) AS seq FROM changes
                WHERE tenant || '/' || address = $1 || '/' || former_address
                  AND seq <= last_seq AND origin IS NOT NULL
                GROUP BY origin
            ) move
        )
        SELECT former_address, max(last_seq) AS last_seq FROM former GROUP BY former_address";
    let rows = sqlx::query(FORMER).bind(tenant.as_str()).bind(address.as_str()).bind(head.seq());
    let former = |row: &PgRow| {
        Ok(FormerAddress {
            address: row.address("former_address")?,
            last_number: row.get("last_seq"),
        })
    };
    let rows = rows.fetch_all(database).within("postgres former addresses", BULK_TIMEOUT).await?;
    rows.iter().map(former).collect()
}

/// The two columns of `former`, as array parameters.
pub(crate) fn former_columns(former: &[FormerAddress]) -> (Vec<&str>, Vec<i64>) {
    (array(former, |it| it.address.as_str()), array(former, |it| it.last_number))
}
