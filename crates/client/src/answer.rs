//! A successful answer.

use std::{str::FromStr, time::Duration};

use bytes::Bytes;
use commonplace_api::Retrieval;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::error::{Error, Result};

/// The feed sends a heartbeat every 15 seconds, and other answers never pause.
const MAX_SILENCE: Duration = Duration::from_mins(1);

/// What the server answered, and which revision it answered from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer<T> {
    /// What was asked for.
    pub value: T,
    /// The tenant's revision that was read or made. `None` if it has no commits, and on the board.
    pub revision: Option<String>,
    /// How many documents of a past revision were left out because their text was erased.
    pub redacted: u32,
    /// How a search or a context was found, and how far to trust it.
    pub retrieval: Retrieval,
    /// The body as it came, with any fields that this release does not know. Empty for a stream.
    pub body: Bytes,
}

impl<T> Answer<T> {
    pub(crate) fn new(value: T, headers: &HeaderMap, body: Bytes) -> Self {
        let (revision, redacted) = (header(headers, "x-revision"), header(headers, "x-redacted"));
        let retrieval = Retrieval {
            mode: header(headers, Retrieval::MODE).unwrap_or_default(),
            degraded: headers.contains_key(Retrieval::DEGRADED),
            pending_passages: header(headers, Retrieval::PENDING_PASSAGES).unwrap_or(0),
            weak: headers.contains_key(Retrieval::WEAK),
        };
        Self { value, revision, redacted: redacted.unwrap_or(0), retrieval, body }
    }
}

/// A response that has been read to its end.
pub(crate) struct WholeResponse {
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl WholeResponse {
    pub(crate) async fn read(mut response: reqwest::Response) -> Result<Self> {
        let headers = std::mem::take(response.headers_mut());
        let mut body = Vec::new();
        while let Some(chunk) = next_chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
        }
        Ok(Self { headers, body: body.into() })
    }

    pub(crate) fn json<T: DeserializeOwned>(self) -> Result<Answer<T>> {
        Ok(Answer::new(parse(&self.body)?, &self.headers, self.body))
    }

    /// Unlike `reqwest`'s own, this keeps a BOM.
    pub(crate) fn text(&self) -> Result<String> {
        str::from_utf8(&self.body)
            .map(Into::into)
            .map_err(|error| Error::Unreadable(error.to_string()))
    }

    pub(crate) fn answer<T>(self, value: T) -> Answer<T> {
        Answer::new(value, &self.headers, self.body)
    }
}

pub(crate) async fn next_chunk(response: &mut reqwest::Response) -> Result<Option<Bytes>> {
    let silent = |_| Error::Interrupted("the server fell silent".into());
    timeout(MAX_SILENCE, response.chunk()).await.map_err(silent)?.map_err(Error::interrupted)
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| Error::Unreadable(error.to_string()))
}

pub(crate) fn header<T: FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}
