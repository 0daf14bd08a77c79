//! A vector in six bits for each dimension, as it is kept in memory. That moves a cosine by about 0.001.
//!
//! The dimensions are in four quarters. Each of the first three has the top six bits of a run of bytes, and the
//! last is spread over the low two bits of those runs. So unpacking is the same few operations for every byte.

use multiversion::multiversion;

use crate::vector::Vector;

const TOP_BITS: u8 = 0b1111_1100;
const LOW_BITS: u8 = !TOP_BITS;

/// How many bytes a vector of this length takes.
pub(crate) fn len(dimensions: usize) -> usize {
    3 * dimensions.div_ceil(4)
}

/// Writes `vector` into `packed`, which must have its [`len`].
pub(crate) fn pack(vector: &Vector, packed: &mut [u8]) {
    let quarter = packed.len() / 3;
    let rounded = |dimension: usize| {
        let value = vector.as_bytes().get(dimension).map_or(0, |byte| byte.cast_signed());
        // Halves round towards zero, so that the errors have no bias.
        value.saturating_add(if value < 0 { 2 } else { 1 }).cast_unsigned() & TOP_BITS
    };
    for (run, bytes) in packed.chunks_exact_mut(quarter).enumerate() {
        for (at, byte) in bytes.iter_mut().enumerate() {
            *byte =
                rounded(run * quarter + at) | rounded(3 * quarter + at) >> (6 - 2 * run) & LOW_BITS;
        }
    }
}

pub(crate) fn unpack(packed: &[u8], dimensions: usize) -> Vector {
    let mut bytes: Vec<_> = packed.iter().map(|byte| byte & TOP_BITS).collect();
    bytes.extend(last_quarter(packed));
    bytes.truncate(dimensions);
    Vector::from_bytes(bytes)
}

#[inline]
fn last_quarter(packed: &[u8]) -> impl Iterator<Item = u8> {
    let (first, rest) = packed.split_at(packed.len() / 3);
    let (second, third) = rest.split_at(first.len());
    let runs = first.iter().zip(second).zip(third);
    runs.map(|((a, b), c)| (a & LOW_BITS) << 6 | (b & LOW_BITS) << 4 | (c & LOW_BITS) << 2)
}

/// The dot product of a packed vector with the bytes of another. It is exact, so every processor gives the same.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
pub(crate) fn dot(packed: &[u8], other: &[u8]) -> i32 {
    let product = |(a, &b): (u8, &u8)| i32::from(a.cast_signed()) * i32::from(b.cast_signed());
    let most: i32 = packed.iter().map(|byte| byte & TOP_BITS).zip(other).map(product).sum();
    let rest = other.get(packed.len()..).unwrap_or_default();
    most + last_quarter(packed).zip(rest).map(product).sum::<i32>()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_packed_vector_of_any_length_keeps_each_value_to_within_its_low_bits() {
        let rng = &mut StdRng::seed_from_u64(1);
        for dimensions in (1..20).chain([384]) {
            let [vector, other] = [(); 2]
                .map(|()| Vector::from_bytes((0..dimensions).map(|_| rng.random()).collect()));
            let mut packed = vec![0; len(dimensions)];
            pack(&vector, &mut packed);
            let unpacked = unpack(&packed, dimensions);
            let pairs = |other: &Vector| {
                let pairs = unpacked.as_bytes().iter().zip(other.as_bytes());
                Vec::from_iter(
                    pairs.map(|(a, b)| (i32::from(a.cast_signed()), i32::from(b.cast_signed()))),
                )
            };
            assert!(
                pairs(&vector).iter().all(|&(a, b)| (a - b).abs() <= 2 || (a, b) == (124, 127))
            );
            assert_eq!(
                dot(&packed, other.as_bytes()),
                pairs(&other).iter().map(|(a, b)| a * b).sum::<i32>()
            );
        }
    }
}
