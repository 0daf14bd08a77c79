//! A concept's text as a model keeps it.

use std::{borrow::Cow, ops::Range, sync::Arc};

/// Bodies of these lengths are kept compressed, which saves a quarter of their memory and costs a
/// microsecond a read. A longer one stays plain, so that a slice need not decompress all of it.
const PACKED_BYTES: Range<usize> = 512..8 << 10;

/// Clones share the text.
#[derive(Clone)]
pub(crate) enum Body {
    Plain(Arc<str>),
    Packed { lz4: Arc<[u8]>, len: u32 },
}

impl Body {
    pub(crate) fn new(text: &str) -> Self {
        if !PACKED_BYTES.contains(&text.len()) {
            return Body::Plain(text.into());
        }
        Body::Packed {
            lz4: lz4_flex::block::compress(text.as_bytes()).into(),
            len: text.len() as u32,
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Body::Plain(text) => Cow::Borrowed(text),
            Body::Packed { lz4, len } => {
                let bytes =
                    lz4_flex::block::decompress(lz4, *len as usize).expect("it was packed here");
                Cow::Owned(String::from_utf8(bytes).expect("it was text"))
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Body::Plain(text) => text.len(),
            Body::Packed { lz4, .. } => lz4.len(),
        }
    }
}
