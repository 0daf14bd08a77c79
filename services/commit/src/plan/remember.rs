//! Stores a fact as a note of its own, unless a current note already says it.

use commonplace_catalog::{Catalog, Concept};
use commonplace_markdown::{FactKey, fold, one_line};
use commonplace_proto::{convert::non_empty, v1};
use commonplace_runtime::Cost;
use commonplace_types::{Address, Error, Principal, Result, byte_offset, nfc};
use jiff::Timestamp;

use super::{
    draft::{Draft, Stop},
    note,
    outcome::Outcome,
    texts::CompiledText,
};
use crate::{limits, wire};

const DEFAULT_BUNDLE: &str = "memory";
const CANDIDATES: usize = 10;

pub(crate) struct Remember {
    text: String,
    topic: Option<String>,
    supersedes: Vec<String>,
    bundle: String,
    now: Timestamp,
}

impl Remember {
    pub(super) fn new(
        principal: &Principal,
        request: &v1::RememberRequest,
        now: Timestamp,
    ) -> Result<Self> {
        let text = request.text.trim_start_matches('\u{feff}').trim();
        if one_line(text).is_empty() {
            return Err(Error::invalid_field("text", "must not be empty"));
        }
        let topic = Some(one_line(request.topic())).filter(|topic| !topic.is_empty());
        limits::note(text, topic.as_deref(), request.supersedes.len())?;
        let own_bundle = principal.bundles.iter().flatten().next().map(String::as_str);
        let own_bundle = own_bundle.filter(|_| !principal.writes_to(DEFAULT_BUNDLE));
        let bundle = non_empty(request.bundle()).or(own_bundle).unwrap_or(DEFAULT_BUNDLE);
        Address::check_bundle(bundle)?;
        principal.require_bundle(bundle)?;
        let supersedes = request.supersedes.clone();
        Ok(Self { text: text.into(), topic, supersedes, bundle: bundle.into(), now })
    }

    pub(crate) fn cost(&self) -> Cost {
        Cost::text(self.text.len()) + Cost::documents(1 + self.supersedes.len())
    }

    pub(crate) fn plan(&self, draft: &mut Draft<'_>) -> Result<Outcome, Stop> {
        let catalog = draft.catalog();
        let named = self.supersedes.iter().map(|name| find(catalog, name));
        let mut superseded = named.collect::<Result<Vec<_>>>()?;
        let known = self.known_note(draft, &superseded)?;
        let already = known.map(Concept::supersedes).unwrap_or_default();
        superseded.retain(|old| already.iter().chain(&known).all(|it| it.slot() != old.slot()));

        let inherited = superseded
            .iter()
            .flat_map(|old| old.compiled().other_fields())
            .find(|it| it.0 == "topic");
        let topic = self.topic.as_deref().or(inherited.map(|(_, topic)| topic));
        let address = match known {
            Some(note) => note.address().clone(),
            None => self.free_address(draft, topic)?,
        };
        let created = known.is_none();
        let lacks_topic =
            |topic: &&str| known.is_some_and(|it| !it.compiled().has_field("topic", &fold(topic)));
        let new_topic = self.topic.as_deref().filter(lacks_topic);
        if created || new_topic.is_some() || !superseded.is_empty() {
            let source = match known {
                Some(_) => draft.require_text(&address)?.to_string(),
                None => note::source(&self.text, topic, self.now),
            };
            let mut addresses: Vec<_> = superseded.iter().map(|old| old.address()).collect();
            addresses.sort_unstable();
            addresses.dedup();
            let source =
                note::amended(&source, &address, &addresses, new_topic).ok_or_else(|| {
                    Error::conflict(format!(
                        "{address} already says this: change its frontmatter with an edit"
                    ))
                })?;
            draft.write(vec![CompiledText::compile(address.clone(), source)], Vec::new());
        }

        let note = draft.catalog().slot(&address).and_then(|slot| draft.catalog().concept(slot));
        let note = note.ok_or_else(|| Error::internal("a remembered note is no concept"))?;
        let note = v1::Note {
            id: note.id().into(),
            version: Some(wire::version(&address, Some(note.document().hash()))),
            created,
            superseded: note.supersedes().iter().map(|old| old.id().into()).collect(),
        };
        Ok(Outcome { note: Some(note), ..Outcome::default() })
    }

    /// The current note of the bundle that already says this.
    fn known_note<'d>(
        &self,
        draft: &'d Draft<'_>,
        superseded: &[Concept<'_>],
    ) -> Result<Option<Concept<'d>>, Stop> {
        let same = draft.catalog().notes_saying(FactKey::of(&self.text));
        let counts = |it: &Concept<'_>| {
            !it.is_superseded() && nfc(it.address().bundle()) == nfc(&self.bundle)
        };
        let Some(note) = same.into_iter().find(counts) else { return Ok(None) };
        if superseded.iter().all(|old| old.slot() != note.slot()) {
            return Ok(Some(note));
        }
        // The caller means to replace this very note, so even a difference in letter case is a correction.
        let source = draft.require_text(note.address())?;
        Ok((source[note.compiled().body_start()..].trim() == self.text).then_some(note))
    }

    /// The number in the name is that of the revision, so a deleted note's id is never used again.
    fn free_address(&self, draft: &Draft<'_>, topic: Option<&str>) -> Result<Address> {
        let mut number = draft.head.revision.seq();
        loop {
            number += 1;
            let path = note::path(topic, self.now, number);
            let address = draft.catalog().stored_address(&Address::new(&self.bundle, &path)?);
            if draft.hash(&address).is_none() {
                return Ok(address);
            }
        }
    }
}

fn find<'c>(catalog: &'c Catalog, name: &str) -> Result<Concept<'c>> {
    catalog.find(name).filter(|found| found.document().is_concept()).ok_or_else(|| {
        let candidates: Vec<_> =
            catalog.candidates(name, CANDIDATES).iter().map(|it| it.id()).collect();
        let mut message =
            format!("no such concept to supersede: {:?}", &name[..byte_offset(name, 200)]);
        if !candidates.is_empty() {
            message += &format!(". It could mean {}", candidates.join(", "));
        }
        Error::not_found(message).in_field("supersedes")
    })
}
