//! The writes that are more than one document: transact, bundle deletion, restore and redaction.

use std::time::Duration;

use axum::body::Body;
use commonplace_proto::v1::{DeleteBundleRequest, RedactRequest, RestoreRequest, Scope};
use commonplace_runtime::Result;
use http::{StatusCode, request::Parts};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use utoipa::{IntoParams, ToSchema};

use super::{
    changes::{Transaction, no_tenant},
    input::{self, idempotency_key},
    output::{Answer, Coded, empty, made_from, written},
    receipt::{Receipt, Version},
};
use crate::{caller::Caller, edge::BodyLimit, upstream::Effect};

/// 16 MiB of text can take six times that once it is escaped.
pub(super) const TRANSACTION: BodyLimit =
    BodyLimit { bytes: 128 << 20, deadline: Duration::from_secs(300) };

#[derive(Serialize, ToSchema)]
struct Transacted {
    #[serde(flatten)]
    receipt: Receipt,
    /// The documents that it named, and those whose links a move rewrote, with their new hashes.
    documents: Vec<Version>,
}

/// Commit up to 1,000 changes as one revision, or none of them
#[utoipa::path(post, path = "/v1/transact", request_body = Transaction,
    responses(
        (status = 200, description = "Committed", body = Transacted),
        (status = 409, description = "A precondition failed", body = Coded),
    ))]
pub(super) async fn transact(caller: Caller, request: Parts, body: Body) -> Answer {
    let key = idempotency_key(&request)?;
    let mut body = input::body(&caller, Scope::Write, body, TRANSACTION).await?;
    let transaction: Transaction = input::parse(&body.take())?;
    let done = caller.transact(transaction.into_request(caller.tenant(), key)?).await?;
    let done = Transacted {
        receipt: done.receipt.unwrap_or_default().into(),
        documents: done.documents.into_iter().map(Into::into).collect(),
    };
    Ok(made_from(done.receipt.revision(), 0, written(&done)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Bundle {
    bundle: String,
}

/// Delete every document of a bundle, as one revision
#[utoipa::path(delete, path = "/v1/bundles/{bundle}", params(Bundle),
    responses((status = 204, description = "Committed")))]
pub(super) async fn delete_bundle(caller: Caller, mut request: Parts, _: Body) -> Answer {
    let Bundle { bundle } = input::path(&mut request).await?;
    let idempotency_key = idempotency_key(&request)?;
    let effect = Effect::of_write(&idempotency_key);
    let message = DeleteBundleRequest { tenant: caller.tenant(), bundle, idempotency_key };
    let done = caller.commit(effect, message, async |client, request| {
        client.commit().delete_bundle(request).await
    });
    let revision = done.await?.receipt.unwrap_or_default().revision;
    Ok(made_from(&revision, 0, empty(StatusCode::NO_CONTENT)))
}

/// An older revision to publish again.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Restoration {
    revision: String,
    /// Must be the head.
    expected_revision: String,
    message: Option<String>,
    #[schema(ignore, value_type = Option<String>)]
    tenant: Option<IgnoredAny>,
}

impl Restoration {
    /// The gRPC request, for `tenant` and under `idempotency_key`.
    pub(crate) fn into_request(
        self,
        tenant: String,
        idempotency_key: String,
    ) -> Result<RestoreRequest> {
        no_tenant(self.tenant)?;
        let Self { revision, expected_revision, message, .. } = self;
        Ok(RestoreRequest { tenant, revision, expected_revision, message, idempotency_key })
    }
}

/// Publish an older revision's documents as a new revision
#[utoipa::path(post, path = "/v1/restore", request_body = Restoration,
    responses(
        (status = 200, description = "Committed", body = Receipt),
        (status = 409, description = "The head has moved, or the revision cannot be restored", body = Coded),
    ))]
pub(super) async fn restore(caller: Caller, request: Parts, body: Body) -> Answer {
    let input: Restoration = input::json_body(&caller, Scope::Write, body).await?;
    let message = input.into_request(caller.tenant(), idempotency_key(&request)?)?;
    let receipt = Receipt::from(caller.restore(message).await?.receipt.unwrap_or_default());
    Ok(made_from(receipt.revision(), 0, written(&receipt)))
}

/// What to erase: give `bundle` and `path`, or else `containing`.
#[derive(Deserialize, ToSchema)]
struct Redaction {
    bundle: Option<String>,
    #[schema(example = "tables/orders.md")]
    path: Option<String>,
    /// The version to erase; without it, all of the document's past versions.
    hash: Option<String>,
    /// Erases every past version, of any document, that holds this text.
    containing: Option<String>,
    #[schema(ignore, value_type = Option<String>)]
    tenant: Option<IgnoredAny>,
}

#[derive(Serialize, ToSchema)]
struct Redacted {
    #[serde(flatten)]
    receipt: Receipt,
    /// The versions that are now erased.
    hashes: Vec<String>,
    /// The documents that kept a version from being erased, each with that version's hash.
    kept: Vec<Version>,
    /// The revisions whose message holds the text of `containing`. Only pruning removes those.
    #[serde(rename = "inMessages")]
    in_messages: Vec<String>,
}

/// Erase the text of past versions; needs the admin scope
#[utoipa::path(post, path = "/v1/redact", request_body = Redaction,
    responses(
        (status = 200, description = "Erased", body = Redacted),
        (status = 409, description = "A current document holds that text", body = Coded),
    ))]
pub(super) async fn redact(caller: Caller, request: Parts, body: Body) -> Answer {
    let Redaction { bundle, path, hash, containing, tenant } =
        input::json_body(&caller, Scope::Admin, body).await?;
    no_tenant(tenant)?;
    let idempotency_key = idempotency_key(&request)?;
    let effect = Effect::of_write(&idempotency_key);
    let message = RedactRequest {
        tenant: caller.tenant(),
        bundle: bundle.unwrap_or_default(),
        path: path.unwrap_or_default(),
        hash,
        containing,
        idempotency_key,
    };
    let done = caller
        .commit(effect, message, async |client, request| client.commit().redact(request).await)
        .await?;
    let done = Redacted {
        receipt: done.receipt.unwrap_or_default().into(),
        hashes: done.hashes,
        kept: done.kept.into_iter().map(Into::into).collect(),
        in_messages: done.in_messages,
    };
    Ok(made_from(done.receipt.revision(), 0, written(&done)))
}
