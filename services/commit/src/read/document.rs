//! One document's source, now or at a past revision.

use commonplace_proto::{
    convert::{parse_revision, revision_field},
    v1,
};
use commonplace_store::{Head, PgPool, documents, history::require_revision};
use commonplace_types::{Address, Error, Reason, Result};

pub(crate) async fn document(
    pool: &PgPool,
    head: &Head,
    request: v1::ReadDocumentRequest,
) -> Result<v1::ReadDocumentResponse> {
    let address = Address::new(&request.bundle, &request.path)?;
    let at = parse_revision("at", &request.at)?;
    let found = documents::read(pool, &head.tenant, &address, at).await?;
    if let Some(at) = at {
        // This comes after the read, so that a prune in between is noticed.
        require_revision(pool, &head.tenant, at).await?;
    }

    let revision = found.revision.unwrap_or(head.revision);
    let Some(hash) = found.hash else {
        return Err(Error::not_found("no such document").at_revision(revision));
    };
    let Some(content) = found.text else {
        return Err(Error::new(Reason::Redacted, "this version was redacted").at_revision(revision));
    };
    Ok(v1::ReadDocumentResponse {
        revision: revision_field(revision),
        hash: hash.to_string(),
        content,
    })
}
