//! An engram that has passed every check that needs no database.

use commonplace_proto::v1::CreateEngramRequest;
use commonplace_types::{Error, Result};
use sha2::{Digest, Sha256};

use crate::{id::Id, options::Limits, words::Words};

const KEY_CHARACTERS: std::ops::RangeInclusive<usize> = 16..=128;

pub(crate) struct NewEngram {
    pub(crate) content: String,
    pub(crate) words: Words,
    pub(crate) parent: Option<Id>,
    /// Sorted, with the parent among them.
    pub(crate) references: Vec<Id>,
    pub(crate) retry: Option<Retry>,
}

/// What tells a retry from a new write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Retry {
    pub(crate) key: [u8; 32],
    /// Covers the key too, which is not stored, so it cannot confirm a guess at the text.
    pub(crate) request: [u8; 32],
}

impl NewEngram {
    pub(crate) fn new(request: CreateEngramRequest, limits: &Limits) -> Result<Self> {
        let CreateEngramRequest { content, references, parent, idempotency_key } = request;
        check_content(&content, limits.engram_max_content)?;
        let parent = parent.map(|parent| Id::parse("parent", &parent)).transpose()?;
        let references = all_references(&references, parent, limits.engram_max_references)
            .map_err(|error| error.in_field("references"))?;
        let words = Words::of(&content);
        let mut draft = Self { content, words, parent, references, retry: None };
        draft.retry = idempotency_key.map(|key| draft.retry_under(&key)).transpose()?;
        Ok(draft)
    }

    fn retry_under(&self, key: &str) -> Result<Retry> {
        if !KEY_CHARACTERS.contains(&key.chars().count()) {
            return Err(Error::invalid("the idempotency key must have 16 to 128 characters")
                .in_field("idempotency_key"));
        }
        let mut request = Sha256::new();
        let parent = self.parent.as_ref().map_or(&[][..], Id::as_bytes);
        let fields = [key.as_bytes(), self.content.as_bytes(), parent];
        for field in fields.into_iter().chain(self.references.iter().map(Id::as_bytes)) {
            request.update((field.len() as u64).to_le_bytes());
            request.update(field);
        }
        Ok(Retry { key: Sha256::digest(key).into(), request: request.finalize().into() })
    }
}

fn check_content(content: &str, most: usize) -> Result<()> {
    if content.len() > most {
        return Err(
            Error::too_large(format!("content is over {most} bytes of UTF-8")).in_field("content")
        );
    }
    if content.trim().is_empty() {
        return Err(Error::invalid_field("content", "must not be empty or only whitespace"));
    }
    if content.contains('\0') {
        return Err(Error::invalid_field("content", "must not hold NUL"));
    }
    Ok(())
}

fn all_references(given: &[String], parent: Option<Id>, most: usize) -> Result<Vec<Id>> {
    let mut ids =
        given.iter().map(|id| Id::parse("each reference", id)).collect::<Result<Vec<_>>>()?;
    ids.sort_unstable();
    if ids.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(Error::invalid("references must be distinct"));
    }
    if let Some(parent) = parent
        && let Err(place) = ids.binary_search(&parent)
    {
        ids.insert(place, parent);
    }
    if ids.len() > most {
        return Err(Error::too_large(format!("over {most} references, the parent included")));
    }
    Ok(ids)
}
