//! One document, now or at a past revision.

use commonplace_postgres::TimeLimit;
use commonplace_types::{Address, DocumentHash, Result, RevisionId, TenantName, nfc, nfd};
use sqlx::{PgExecutor, PgPool};

use crate::{
    pool::{QUICK_TIMEOUT, TEXT_TIMEOUT},
    row::{Columns, array},
    texts::owned_text_in,
};

const CURRENT: &str = "
    SELECT head.revision, document.hash, text.*
    FROM (SELECT revision FROM tenants WHERE name = $1) head
    LEFT JOIN (SELECT hash FROM documents WHERE tenant = $1 AND address = $2) document ON true
    LEFT JOIN LATERAL read_text($1, document.hash) text ON true";

/// The version at revision number `$3` is what the next change replaced or, if there has been no
/// change since, the current one.
const PAST: &str = "
    SELECT hash, text.*
    FROM (
        (SELECT before AS hash, 1 AS choice FROM changes
         WHERE tenant || '/' || address = $1 || '/' || $2 AND seq > $3 ORDER BY seq LIMIT 1)
        UNION ALL SELECT hash, 2 FROM documents WHERE tenant = $1 AND address = $2
        ORDER BY choice LIMIT 1
    ) version
    LEFT JOIN LATERAL read_text_at($1, version.hash, $3) text ON true";

/// What was found at an address.
#[derive(Default)]
pub struct DocumentRead {
    /// The revision that was read, unless the tenant does not exist.
    pub revision: Option<RevisionId>,
    /// `None` if there is no such document.
    pub hash: Option<DocumentHash>,
    /// `None` also if its text was erased.
    pub text: Option<String>,
}

/// The document at `address`, in whichever Unicode normal form it has at the revision `at`, or now.
pub async fn read(
    pool: &PgPool,
    tenant: &TenantName,
    address: &Address,
    at: Option<RevisionId>,
) -> Result<DocumentRead> {
    let mut found = DocumentRead { revision: at, ..DocumentRead::default() };
    for spelling in address.spellings() {
        let query = sqlx::query(if at.is_some() { PAST } else { CURRENT });
        let mut query = query.bind(tenant.as_str()).bind(spelling.as_str());
        if let Some(at) = at {
            query = query.bind(at.seq());
        }
        let row = query.fetch_optional(pool).within("postgres document", TEXT_TIMEOUT).await?;
        let Some(row) = row else { continue };
        found = DocumentRead {
            revision: at.or_else(|| row.revision("revision")),
            hash: row.hash("hash"),
            text: owned_text_in(&row)?,
        };
        if found.hash.is_some() {
            break;
        }
    }
    Ok(found)
}

/// `address` in the Unicode normal form that its document has now or, failing that, once had.
pub async fn logged_spelling(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    address: &Address,
) -> Result<Address> {
    // Nulls sort last, so each `SELECT true` puts the spellings that it finds first.
    const BEST: &str = "
        SELECT address FROM unnest($2::text[]) WITH ORDINALITY AS spelling (address, place)
        ORDER BY (SELECT true FROM documents WHERE tenant = $1 AND address = spelling.address),
                 (SELECT true FROM changes
                  WHERE tenant || '/' || address = $1 || '/' || spelling.address LIMIT 1),
                 place
        LIMIT 1";
    let spellings: Vec<_> = address.spellings().collect();
    if spellings.len() == 1 {
        return Ok(address.clone());
    }
    let best = sqlx::query(BEST).bind(tenant.as_str()).bind(array(&spellings, Address::as_str));
    best.fetch_one(database).within("postgres spelling", QUICK_TIMEOUT).await?.address("address")
}

/// The name of a bundle, in the Unicode normal form that it has now or, failing that, was last listed in.
pub async fn logged_bundle(pool: &PgPool, tenant: &TenantName, name: &str) -> Result<String> {
    if name.is_ascii() {
        return Ok(name.into());
    }
    let listed = sqlx::query_scalar(
        "SELECT spelling FROM unnest($2::text[]) WITH ORDINALITY AS form (spelling, place)
         ORDER BY (SELECT true FROM documents
                   WHERE tenant = $1 AND address >= spelling || '/' AND address < spelling || '0' LIMIT 1),
                  (SELECT max(seq) FROM first_bundles WHERE tenant = $1 AND spelling = ANY (bundles)) DESC NULLS LAST,
                  place
         LIMIT 1",
    );
    let listed =
        listed.bind(tenant.as_str()).bind([name, &nfc(name), &nfd(name)].map(String::from));
    listed.fetch_one(pool).within("postgres spelling", QUICK_TIMEOUT).await
}
