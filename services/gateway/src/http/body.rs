//! Reads a request's body within a size, a deadline and the gateway's memory.

use std::ops::Deref;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use commonplace_api::Code;
use commonplace_runtime::{Capacity, Reservation};
use commonplace_types::Error;
use http_body_util::BodyExt;

use super::{
    body_limit::{BodyLimit, SMALL_BODY_BYTES},
    refusal::Refusal,
};

/// Bytes of a body, which count as in flight until they are dropped.
#[derive(Default)]
pub(crate) struct Buffered {
    bytes: Vec<u8>,
    reservations: Vec<Reservation>,
    reserved: usize,
}

impl Buffered {
    /// Adds `data`. Capacity is taken as bytes arrive, so a declared length that never comes is free.
    pub(crate) fn push(&mut self, data: &[u8], capacity: &Capacity) -> Result<(), Error> {
        let lacking =
            (self.bytes.len() + data.len()).saturating_sub(SMALL_BODY_BYTES + self.reserved);
        if lacking > 0 {
            let more = lacking.max(SMALL_BODY_BYTES);
            self.reservations.push(capacity.reserve(more)?);
            self.reserved += more;
        }
        self.bytes.extend_from_slice(data);
        Ok(())
    }

    /// Takes the bytes out. Their memory stays reserved, for whatever is made from them.
    pub(crate) fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }
}

impl Deref for Buffered {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Reads all of `body`, or refuses with 413, 408, or 503 if `capacity` is used up.
pub(crate) async fn read_body(
    body: Body,
    limit: BodyLimit,
    capacity: &Capacity,
) -> Result<Buffered, Refusal> {
    match tokio::time::timeout(limit.deadline, collect(body, limit.bytes, capacity)).await {
        Ok(collected) => Ok(collected?),
        Err(_) => Err(Refusal::new(
            Code::Timeout,
            format!("the body did not arrive within {} seconds", limit.deadline.as_secs()),
        )),
    }
}

async fn collect(mut body: Body, limit: usize, capacity: &Capacity) -> Result<Buffered, Error> {
    let too_large = || Error::too_large(format!("the body is over the limit of {}", size(limit)));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut buffered = Buffered::default();
    while let Some(data) = next_data(&mut body).await? {
        if buffered.len() + data.len() > limit {
            return Err(too_large());
        }
        buffered.push(&data, capacity)?;
    }
    Ok(buffered)
}

/// The next bytes of `body`, or `None` at its end.
pub(crate) async fn next_data(body: &mut Body) -> Result<Option<Bytes>, Error> {
    let frame = body.frame().await.transpose();
    let frame = frame.map_err(|_| Error::invalid("the body was cut short"))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}
