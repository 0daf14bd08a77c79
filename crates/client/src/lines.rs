//! Answers that are streamed, a line at a time.

use std::marker::PhantomData;

use bytes::{Bytes, BytesMut};
use commonplace_api::Commit;
use reqwest::Response;
use serde::de::DeserializeOwned;

use crate::{
    answer::{Answer, header, next_chunk, parse},
    error::{Error, Result},
};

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
pub struct Feed {
    lines: Lines,
    cursor: String,
}

impl Feed {
    /// `after` is what the request named.
    pub(crate) fn new(response: Response, after: Option<String>) -> Self {
        let head = || header(response.headers(), "x-revision").unwrap_or_else(|| "start".into());
        Self { cursor: after.unwrap_or_else(head), lines: Lines::new(response) }
    }

    /// The `after` with which a new feed goes on where this one is.
    pub fn cursor(&self) -> &str {
        &self.cursor
    }

    /// Waits for the next commit. `None` means that the server ended the feed, as it does when it
    /// stops. Then, or after an error, watch again after [`Self::cursor`].
    pub async fn next(&mut self) -> Result<Option<Answer<Commit>>> {
        while let Some(line) = self.lines.next().await? {
            let Some(json) = line.strip_prefix(b"data:") else { continue };
            let (commit, body): (Commit, _) =
                (parse(json)?, line.slice_ref(json.trim_ascii_start()));
            self.cursor.clone_from(&commit.revision.revision);
            let revision = Some(self.cursor.clone());
            return Ok(Some(Answer {
                value: commit,
                revision,
                redacted: 0,
                body,
                retrieval: Default::default(),
            }));
        }
        Ok(None)
    }
}

struct Lines {
    response: Response,
    unread: BytesMut,
}

impl Lines {
    fn new(response: Response) -> Self {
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
            match next_chunk(&mut self.response).await? {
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
