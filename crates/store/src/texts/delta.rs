//! The difference between two texts. This is part of the storage format.
//!
//! A delta holds the lengths of the start and of the end that the texts share, each as four bytes,
//! lowest first. A Zstandard frame of the new text's middle follows, with the old text's middle as its
//! prefix. So a delta holds no byte of the old text that the new one lacks.

use commonplace_types::{Error, Result};
use zstd_safe::{CCtx, CParameter, DCtx};

/// The widest window that Zstandard decodes by default. No text is this long.
const MAX_WINDOW_LOG: u32 = 27;
const MIN_WINDOW_LOG: u32 = 10;
/// Texts are compared this many bytes at a time, and bytewise only where that finds a difference.
const BLOCK_BYTES: usize = 512;

/// The delta that turns `old` into `new`.
pub(super) fn between(old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let start = shared_start(old, new);
    let end = shared_end(&old[start..], &new[start..]);
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);

    let window_log = (old.len() + new.len()).bit_width();
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(new.len()));
    let mut context = CCtx::create();
    let mut compress = || {
        context.set_parameter(CParameter::WindowLog(window_log.max(MIN_WINDOW_LOG)))?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(!old.is_empty()))?;
        context.ref_prefix(old)?;
        context.compress2(&mut frame, new)
    };
    compress().map_err(|code| Error::internal(zstd_safe::get_error_name(code)))?;
    Ok([&(start as u32).to_le_bytes(), &(end as u32).to_le_bytes(), &frame[..]].concat())
}

/// Turns `text` into the text that `delta` leads to. If that fails, `text` is as it was.
pub(super) fn apply(text: &mut Vec<u8>, delta: &[u8]) -> Result<()> {
    let mut apply = || {
        let (start, rest) = delta.split_first_chunk()?;
        let (end, frame) = rest.split_first_chunk()?;
        let [start, end] = [start, end].map(|bytes| u32::from_le_bytes(*bytes) as usize);
        let replaced = start..text.len().checked_sub(end)?;
        let length = zstd_safe::get_frame_content_size(frame).ok()??;

        let mut middle =
            Vec::with_capacity((length >> MAX_WINDOW_LOG == 0).then_some(length as _)?);
        let mut context = DCtx::create();
        context.ref_prefix(text.get(replaced.clone())?).ok()?;
        context.decompress(&mut middle, frame).ok()?;
        drop(context);
        let shared_end = text.split_off(replaced.end);
        text.truncate(start);
        text.extend_from_slice(&middle);
        text.extend_from_slice(&shared_end);
        Some(())
    };
    apply().ok_or_else(damaged)
}

/// How much of the start of its base `delta` leaves as it is.
pub(super) fn unchanged_bytes(delta: &[u8]) -> usize {
    delta.first_chunk().map_or(0, |start| u32::from_le_bytes(*start) as usize)
}

pub(super) fn damaged() -> Error {
    Error::internal("a stored text is damaged: run `verify`")
}

fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<BLOCK_BYTES>().0.iter().zip(b.as_chunks::<BLOCK_BYTES>().0);
    let equal = blocks.take_while(|(a, b)| a == b).count() * BLOCK_BYTES;
    equal + a[equal..].iter().zip(&b[equal..]).take_while(|(a, b)| a == b).count()
}

fn shared_end(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.rchunks_exact(BLOCK_BYTES).zip(b.rchunks_exact(BLOCK_BYTES));
    let equal = blocks.take_while(|(a, b)| a == b).count() * BLOCK_BYTES;
    let (a, b) = (&a[..a.len() - equal], &b[..b.len() - equal]);
    equal + a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}
