//! The gRPC contract of Commonplace, and the code generated from it.

pub mod convert;

/// The package `commonplace.v1`.
#[allow(clippy::all, clippy::allow_attributes_without_reason, reason = "generated")]
pub mod v1 {
    tonic::include_proto!("commonplace.v1");
}

/// The encoded descriptors of every file, for server reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// A message size limit that every request and response fits. tonic's default is only 4 MiB.
pub const MAX_MESSAGE_BYTES: usize = 80 << 20;

/// A header list limit that fits a refusal made with `all_conflicts`.
pub const MAX_TRAILER_BYTES: u32 = 4 << 20;
