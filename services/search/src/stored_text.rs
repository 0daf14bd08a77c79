//! A document's source as a model keeps it.

use std::{borrow::Cow, ops::Range, sync::Arc};

/// Texts of these lengths are kept compressed, which saves a quarter of their memory and costs a
/// microsecond a read. A longer one stays plain, so that a slice need not decompress all of it.
const PACKED_BYTES: Range<usize> = 512..8 << 10;

/// Clones share the text.
#[derive(Clone)]
pub(crate) enum StoredText {
    Plain(Arc<str>),
    Packed { lz4: Arc<[u8]>, len: u32 },
}

impl StoredText {
    pub(crate) fn new(text: &str) -> Self {
        if !PACKED_BYTES.contains(&text.len()) {
            return Self::Plain(text.into());
        }
        Self::Packed {
            lz4: lz4_flex::block::compress(text.as_bytes()).into(),
            len: text.len() as u32,
        }
    }

    /// The text from the byte `start` on.
    pub(crate) fn text_from(&self, start: usize) -> Cow<'_, str> {
        if let Self::Plain(text) = self {
            return Cow::Borrowed(&text[start..]);
        }
        let mut bytes = Vec::new();
        self.bytes(&mut bytes);
        bytes.drain(..start);
        Cow::Owned(String::from_utf8(bytes).expect("it was text"))
    }

    /// All of the text. If it is compressed, it is unpacked into `buffer`.
    pub(crate) fn bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        match self {
            Self::Plain(text) => text.as_bytes(),
            Self::Packed { lz4, len } => {
                buffer.resize(*len as usize, 0);
                lz4_flex::block::decompress_into(lz4, buffer).expect("it was packed here");
                buffer
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Packed { lz4, .. } => lz4.len(),
        }
    }
}
