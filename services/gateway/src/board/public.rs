//! A request from the public, and what can be read from its head.

use std::{convert::Infallible, sync::Arc};

use axum::extract::{FromRequestParts, Query};
use commonplace_types::Error;
use http::{Uri, request::Parts};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use super::operations::Board;
use crate::{
    gateway::Gateway,
    http::{Peer, Refusal},
    limits::{Public, Source},
};

/// An anonymous request. It never looks at a token.
pub(crate) struct PublicRequest {
    pub gateway: Arc<Gateway>,
    source: Source,
    uri: Uri,
}

impl PublicRequest {
    pub(crate) fn board(&self) -> Result<Board<'_>, Refusal> {
        Board::new(&self.gateway, self.source)
    }

    /// Pays for a page that does not come from the board.
    pub(crate) async fn spend_on_docs(&self) -> Result<(), Refusal> {
        self.gateway.limiter.admit_public(self.source, Public::Docs).await
    }

    /// The parameters of the query string that `T` knows.
    pub(crate) fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let query = Query::try_from_uri(&self.uri);
        Ok(query.map_err(|rejection| Error::invalid(rejection.body_text()))?.0)
    }

    /// The segment of the path that follows `engrams`. The service checks that it is an id.
    pub(crate) fn engram_id(&self) -> std::borrow::Cow<'_, str> {
        let mut segments = self.uri.path().split('/').skip_while(|segment| *segment != "engrams");
        percent_decode_str(segments.nth(1).unwrap_or_default()).decode_utf8_lossy()
    }
}

impl FromRequestParts<Arc<Gateway>> for PublicRequest {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, Infallible> {
        let source = gateway.limiter.source(Peer::of(&parts.extensions), &parts.headers);
        Ok(Self { gateway: Arc::clone(gateway), source, uri: parts.uri.clone() })
    }
}
