//! A streamed answer, line by line.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::Response;
use tokio::time::timeout;

use super::failure::Failure;

/// The feed gives a sign of life every 15 seconds, and other streams never pause.
const MAX_SILENCE: Duration = Duration::from_secs(60);

pub(super) struct Lines {
    response: Response,
    unread: BytesMut,
}

impl Lines {
    pub(super) fn new(response: Response) -> Self {
        Self { response, unread: BytesMut::new() }
    }

    /// The next line, without its line break. A stream that stops inside a line is a failure.
    pub(super) async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let mut searched = 0;
        loop {
            if let Some(found) = memchr::memchr(b'\n', &self.unread[searched..]) {
                let line = self.unread.split_to(searched + found + 1).freeze();
                return Ok(Some(line.slice(..line.trim_ascii_end().len())));
            }
            searched = self.unread.len();
            let chunk = timeout(MAX_SILENCE, self.response.chunk())
                .await
                .map_err(|_| Failure::Interrupted("the server fell silent".into()))?
                .map_err(Failure::interrupted)?;
            match chunk {
                Some(chunk) => self.unread.extend_from_slice(&chunk),
                None if self.unread.is_empty() => return Ok(None),
                None => return Err(Failure::Interrupted("the answer was cut short".into())),
            }
        }
    }
}
