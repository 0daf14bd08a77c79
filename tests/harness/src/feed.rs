//! Reads server-sent events.

use serde_json::Value;

use crate::Request;

/// An open change feed.
pub struct Feed {
    response: reqwest::Response,
    unread: Vec<u8>,
    /// What a client would send as `Last-Event-ID`.
    pub last_id: String,
}

impl Feed {
    /// The feed that `request` opens, unless it is refused or fails.
    pub async fn open(request: Request) -> Option<Self> {
        let response = request.attempt_stream().await.ok().filter(|it| it.status() == 200)?;
        Some(Self { response, unread: Vec::new(), last_id: String::new() })
    }

    /// The data of the next event, until the stream ends or breaks. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            while let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                let event: Vec<_> = self.unread.drain(..end + 2).collect();
                let event = String::from_utf8(event).expect("events are UTF-8");
                let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
                self.last_id = field("id: ").unwrap_or(&self.last_id).into();
                if let Some(data) = field("data: ") {
                    return Some(serde_json::from_str(data).expect("an event's data is JSON"));
                }
            }
            self.unread.extend(self.response.chunk().await.ok()??);
        }
    }
}
