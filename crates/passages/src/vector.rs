//! A direction in a model's space, in one byte for each dimension.

use multiversion::multiversion;

/// An embedding, rounded so that its largest component is ±127.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    /// In two's complement.
    bytes: Vec<u8>,
    /// One over its length, or 0 if it has none.
    pub(crate) scale: f32,
}

impl Vector {
    /// Rounds a model's output, which need not be normalised.
    pub fn quantize(embedding: &[f32]) -> Self {
        let largest = embedding.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
        let round = |value: &f32| ((value / largest * 127.0).round() as i8).cast_unsigned();
        Self::from_bytes(embedding.iter().map(round).collect())
    }

    /// The vector that [`Self::as_bytes`] gave these for.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let squared_length = dot(&bytes, &bytes) as f32;
        Self {
            bytes,
            scale: if squared_length > 0.0 { squared_length.sqrt().recip() } else { 0.0 },
        }
    }

    /// What is stored: one byte for each dimension.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// From -1 to 1.
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.bytes, &other.bytes) as f32 * self.scale * other.scale
    }

    /// One bit for each dimension, set where it is positive.
    pub(crate) fn signs(&self) -> impl Iterator<Item = u64> {
        let push = |word: u64, byte: &u8| word << 1 | u64::from(byte.cast_signed() > 0);
        self.bytes.chunks(u64::BITS as usize).map(move |bytes| bytes.iter().fold(0, push))
    }
}

/// A sum of integers, so every processor gives the same result.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn dot(a: &[u8], b: &[u8]) -> i32 {
    let widen = |byte: u8| i32::from(byte.cast_signed());
    a.iter().zip(b).map(|(&a, &b)| widen(a) * widen(b)).sum()
}
