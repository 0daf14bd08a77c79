//! One document's source, now or at a past revision.

use commonplace_models::{Head, RevisionId, find_revision, rows};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Reason, Result};
use sqlx::{PgPool, Row};

use crate::{texts, wire};

const CURRENT: &str = "
    SELECT head.revision, document.hash,
           (SELECT content FROM texts WHERE tenant = $1 AND hash = document.hash)
    FROM (SELECT revision FROM tenants WHERE name = $1) head
    LEFT JOIN (SELECT hash FROM documents WHERE tenant = $1 AND address = $2) document ON true";

/// What the next change replaced or, if there has been none, what is there now.
const PAST: &str = "
    SELECT $3, hash, text_at($1, hash, $4)
    FROM (
        (SELECT before AS hash, 1 AS choice FROM changes
         WHERE tenant || '/' || address = $1 || '/' || $2 AND seq > $4 ORDER BY seq LIMIT 1)
        UNION ALL SELECT hash, 2 FROM documents WHERE tenant = $1 AND address = $2
        ORDER BY choice LIMIT 1
    ) version";

pub(crate) async fn document(
    pool: &PgPool,
    head: &Head,
    request: v1::ReadDocumentRequest,
) -> Result<v1::ReadDocumentResponse> {
    let address = wire::address("", &request.bundle, &request.path)?;
    let at = Some(&request.at).filter(|at| !at.is_empty());
    let at = at.map(|at| RevisionId::parse("at", at)).transpose()?;

    let mut row = None;
    for address in address.spellings() {
        let query = sqlx::query(if at.is_some() { PAST } else { CURRENT });
        let mut query = query.bind(&*head.tenant).bind(address.as_str());
        if let Some(at) = at {
            query = query.bind(*at.as_bytes()).bind(at.seq());
        }
        row = query.fetch_optional(pool).within("postgres document", texts::LIMIT).await?;
        if row.as_ref().is_some_and(|row| rows::hash(row, 1).is_some()) {
            break;
        }
    }
    if let Some(at) = at {
        // Afterwards, so that a prune in between is noticed.
        find_revision(pool, &head.tenant, at).await?;
    }

    let read = row.as_ref().map(|row| RevisionId::from(row.get::<[u8; 32], _>(0)));
    let revision = read.or(at).unwrap_or(head.revision).to_string();
    let Some((hash, row)) = row.and_then(|row| Some((rows::hash(&row, 1)?, row))) else {
        return Err(Error::not_found("no such document").at_revision(revision));
    };
    let Some(content) = rows::text(&row, 2)? else {
        return Err(Error::new(Reason::Redacted, "this version was redacted").at_revision(revision));
    };
    Ok(v1::ReadDocumentResponse { revision, hash: hash.to_string(), content: content.into() })
}
