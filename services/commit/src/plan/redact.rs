//! Decides which past versions a redaction erases.
//!
//! A text is stored once for all the documents that ever held it, so erasing it reaches them all.

use std::collections::BTreeSet;

use commonplace_catalog::Catalog;
use commonplace_proto::v1;
use commonplace_types::{Address, DocumentHash, Error, Principal, Reason, Result, RevisionId};

use super::{draft::Draft, outcome::Outcome, secret::Secret};
use crate::wire;

const NAMED_IN_MESSAGE: usize = 10;
const NAMED_IN_ANSWER: usize = 1000;

type Hashes = BTreeSet<DocumentHash>;
/// Documents, each with the hash of a version that it has or had.
type Versions = BTreeSet<(Address, DocumentHash)>;

/// What the caller asked to erase.
pub(crate) enum Redaction {
    /// One past version of a document or, without a hash, all of them.
    Document { address: Address, hash: Option<DocumentHash> },
    /// Every version that holds this text, which must reach no message and no log.
    Containing(Secret),
}

/// What the store holds of the texts that a [`Redaction`] is about.
#[derive(Default)]
pub(crate) struct Targets {
    /// The document that was named, as the log spells it.
    pub(crate) document: Option<Address>,
    pub(crate) hashes: Hashes,
    /// The documents that have one of them now.
    pub(crate) current: Versions,
    /// The documents whose history shows one of them, if [`Self::needs_history`].
    pub(crate) in_history: Versions,
    /// The revisions whose message holds the text. An id is a hash of its revision's message, so that
    /// cannot be erased.
    pub(crate) in_messages: Vec<RevisionId>,
}

impl Redaction {
    pub(super) fn new(principal: &Principal, request: v1::RedactRequest) -> Result<Self> {
        let v1::RedactRequest { bundle, path, hash, containing, .. } = request;
        let Some(text) = containing else {
            let address = Address::new(&bundle, &path)?;
            principal.require_bundle(address.bundle())?;
            let hash = hash.as_deref().map(str::parse).transpose();
            let hash = hash.map_err(|_| Error::invalid_field("hash", "must be 64 hex digits"))?;
            return Ok(Self::Document { address, hash });
        };
        if !bundle.is_empty() || !path.is_empty() || hash.is_some() {
            let rule = "looks in every document: leave out bundle, path and hash";
            return Err(Error::invalid_field("containing", rule));
        }
        if text.trim().is_empty() {
            return Err(Error::invalid_field("containing", "must not be blank"));
        }
        Ok(Self::Containing(Secret::new(&text)))
    }

    /// The message of its revision.
    pub(super) fn message(&self) -> String {
        match self {
            Self::Document { address, .. } => format!("Redact past text of {address}"),
            Self::Containing(_) => "Redact the past versions that held some text".to_owned(),
        }
    }
}

/// Of a document with these `past` and `current` versions, the one that is `wanted` or else all past.
pub(crate) fn choose_versions(
    past: Hashes,
    current: Option<DocumentHash>,
    wanted: Option<DocumentHash>,
) -> Result<Hashes> {
    match (wanted, current) {
        (Some(hash), _) if past.contains(&hash) || current == wanted => Ok([hash].into()),
        (Some(_), _) => Err(Error::not_found("the document never had that hash")),
        (None, _) if !past.is_empty() => Ok(past),
        // Its only version is the current one, which planning refuses. Erasing nothing instead would
        // look like success.
        (None, Some(current)) => Ok([current].into()),
        (None, None) => Err(Error::not_found("no such document, now or in history")),
    }
}

impl Targets {
    /// Fills in `current`.
    pub(crate) fn find_current(&mut self, catalog: &Catalog) {
        let current = catalog.documents().filter(|it| self.hashes.contains(&it.hash()));
        self.current = current.map(|it| (it.address().clone(), it.hash())).collect();
    }

    /// Whether [`Self::plan`] will look at `in_history`, which takes a scan of the whole log to fill.
    pub(crate) fn needs_history(&self, principal: &Principal) -> bool {
        match self.document {
            Some(_) => principal.bundles.is_some(),
            None => !self.hashes.is_empty() && self.current.is_empty(),
        }
    }

    /// Gives the hashes to erase: all but those that are current, or that are in the past of a bundle
    /// that `principal` may not write to.
    pub(crate) fn plan(
        self,
        draft: &mut Draft<'_>,
        principal: &Principal,
    ) -> Result<(Hashes, Outcome)> {
        let Self { document, mut hashes, current, mut in_history, in_messages } = self;
        let in_messages: Vec<_> = in_messages.iter().map(ToString::to_string).collect();
        if hashes.is_empty() {
            return Err(in_no_version(&in_messages));
        }
        // Whoever names a text wants it gone everywhere, so a current copy stops the whole redaction.
        if document.is_none() && !current.is_empty() {
            return Err(still_current(&current));
        }
        let is_forbidden = |(address, _): &(Address, _)| !principal.writes_to(address.bundle());
        let forbidden: Versions = in_history.extract_if(.., is_forbidden).collect();
        for (_, hash) in current.iter().chain(&forbidden) {
            hashes.remove(hash);
        }
        if hashes.is_empty() {
            return Err(if forbidden.is_empty() {
                still_current(&current)
            } else {
                out_of_scope(&forbidden)
            });
        }

        let reached = in_history.into_iter().filter(|(_, hash)| hashes.contains(hash));
        draft.mark_redaction(document.into_iter().chain(reached.map(|(address, _)| address)));
        let kept = current.union(&forbidden).take(NAMED_IN_ANSWER);
        let outcome = Outcome {
            erased: hashes.iter().map(ToString::to_string).collect(),
            documents: kept.map(|(address, hash)| wire::version(address, Some(*hash))).collect(),
            in_messages,
            ..Outcome::default()
        };
        Ok((hashes, outcome))
    }
}

fn still_current(versions: &Versions) -> Error {
    let message = format!(
        "current documents hold that text; change or delete them first: {}",
        names(versions)
    );
    let conflicts = versions.iter().map(|(address, hash)| wire::conflict(address, Some(*hash)));
    Error::conflict(message).with_conflicts(conflicts.collect())
}

fn in_no_version(in_messages: &[String]) -> Error {
    if in_messages.is_empty() {
        return Error::not_found("no stored version holds that text");
    }
    Error::not_found(format!(
        "no stored version holds that text, but the messages of these revisions do, and only \
         pruning removes a message: {}",
        in_messages[..in_messages.len().min(NAMED_IN_MESSAGE)].join(", ")
    ))
}

fn out_of_scope(versions: &Versions) -> Error {
    let message = format!(
        "that text is also in the past of documents that this token may not change: {}",
        names(versions)
    );
    Error::new(Reason::Forbidden, message)
}

fn names(versions: &Versions) -> String {
    let names = versions.iter().take(NAMED_IN_MESSAGE).map(|(address, _)| address.as_str());
    names.collect::<Vec<_>>().join(", ")
}
