//! The hash of a document's body and frontmatter values.

use jiff::Timestamp;

use crate::{fields::Fields, position::narrow};

/// Hashes a body, and reads only its new end if it is given the same again with more appended.
#[derive(Default)]
pub(crate) struct Fingerprinter(Option<(blake3::Hash, blake3::Hasher)>);

impl Fingerprinter {
    /// If it has been used before, `body` must start with the last one.
    pub(crate) fn hash(&mut self, field_strings: &[&str], fields: &Fields, body: &str) -> [u8; 32] {
        let key = hash_of_fields(field_strings, fields);
        self.0.take_if(|(last_key, _)| *last_key != key);
        let (_, hasher) =
            self.0.get_or_insert_with(|| (key, blake3::Hasher::new_keyed(key.as_bytes())));
        hasher.update(&body.as_bytes()[hasher.count() as usize..]).finalize().into()
    }
}

fn hash_of_fields(field_strings: &[&str], fields: &Fields) -> blake3::Hash {
    let mut head = Vec::with_capacity(512);
    for count in [fields.tags.len(), fields.aliases.len(), fields.mentions.len()] {
        head.extend(narrow(count).to_le_bytes());
    }
    head.extend(fields.stale_after.map_or(i128::MAX, Timestamp::as_nanosecond).to_le_bytes());
    let targets = fields.mentions.iter().map(|mention| mention.target.as_str());
    for string in field_strings.iter().copied().chain(targets) {
        head.extend(narrow(string.len()).to_le_bytes());
        head.extend(string.as_bytes());
    }
    blake3::hash(&head)
}
