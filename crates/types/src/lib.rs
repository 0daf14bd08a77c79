//! The names, ids and errors that every part of Commonplace shares. It knows no protocol and no
//! database.

#![warn(missing_docs)]

mod address;
mod encoding;
mod error;
mod hash;
mod principal;
mod revision;
mod stamp;
pub mod table;
mod tenant;
mod time_range;
mod token;
mod unicode;

pub use address::{
    Address, EXTENSIONS, FOLDER_PAGES, InvalidAddress, segment_count, strip_extension,
};
pub use encoding::{decode_cell, encode_cell, encode_etag, percent_encode_where};
pub use error::{Conflict, Error, Reason, Result};
pub use hash::{DocumentHash, DocumentHasher, InvalidHash};
pub use principal::{Principal, Scope};
pub use revision::{RevisionId, RevisionPrefix};
pub use stamp::{Stamp, author_name, is_author};
pub use tenant::{RESERVED_NAMES, TenantName};
pub use time_range::TimeRange;
pub use token::{Token, TokenHash};
pub use unicode::{byte_offset, nfc, nfd};
