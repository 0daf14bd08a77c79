//! Answers that are streamed, a line at a time.

use std::{marker::PhantomData, time::Duration};

use bytes::{Bytes, BytesMut};
use commonplace_api::Commit;
use reqwest::Response;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::{
    answer::{Answer, header, parse},
    error::{Error, Result},
};

/// The feed sends a heartbeat every 15 seconds, and other streams never pause.
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// A list that arrives item by item, so that it never has to fit in memory.
pub struct Listing<T> {
    lines: Lines,
    total: Option<usize>,
    taken: usize,
    items: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Listing<T> {
    pub(crate) fn answer(response: Response) -> Answer<Self> {
        let headers = response.headers().clone();
        let (lines, total) = (Lines::new(response), header(&headers, "x-total-count"));
        Answer::new(Self { lines, total, taken: 0, items: PhantomData }, &headers, Bytes::new())
    }

    /// How many items it has in all, if the server said.
    pub fn total(&self) -> Option<usize> {
        self.total
    }

    /// The next item, or `None` after the last. A list that ends early is an error.
    pub async fn next(&mut self) -> Result<Option<T>> {
        let Some(line) = self.lines.next().await? else {
            return if self.total.is_none_or(|total| total == self.taken) {
                Ok(None)
            } else {
                Err(cut_short())
            };
        };
        self.taken += 1;
        parse(&line).map(Some)
    }
}

/// A tenant's commits as they happen, in order and without gaps.
pub struct Feed(pub(crate) Lines);

impl Feed {
    /// Waits for the next commit. `None` means that the server ended the feed, as it does when it
    /// stops. Then, or after an error, watch again after the last revision that came.
    pub async fn next(&mut self) -> Result<Option<Answer<Commit>>> {
        while let Some(line) = self.0.next().await? {
            let Some(json) = line.strip_prefix(b"data:") else { continue };
            let (commit, body): (Commit, _) =
                (parse(json)?, line.slice_ref(json.trim_ascii_start()));
            let revision = Some(commit.revision.revision.clone());
            return Ok(Some(Answer { value: commit, revision, redacted: 0, body }));
        }
        Ok(None)
    }
}

pub(crate) struct Lines {
    response: Response,
    unread: BytesMut,
}

impl Lines {
    pub(crate) fn new(response: Response) -> Self {
        Self { response, unread: BytesMut::new() }
    }

    /// The next line, without its line break. A stream that stops inside a line is a failure.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let mut searched = 0;
        loop {
            if let Some(found) = memchr::memchr(b'\n', &self.unread[searched..]) {
                let line = self.unread.split_to(searched + found + 1).freeze();
                return Ok(Some(line.slice(..line.trim_ascii_end().len())));
            }
            searched = self.unread.len();
            let chunk = timeout(MAX_SILENCE, self.response.chunk())
                .await
                .map_err(|_| Error::Interrupted("the server fell silent".into()))?
                .map_err(Error::interrupted)?;
            match chunk {
                Some(chunk) => self.unread.extend_from_slice(&chunk),
                None if self.unread.is_empty() => return Ok(None),
                None => return Err(cut_short()),
            }
        }
    }
}

fn cut_short() -> Error {
    Error::Interrupted("the answer was cut short".into())
}
