//! Receives an import, storing its texts as they arrive and before the head is locked.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use commonplace_catalog::{Catalog, Change};
use commonplace_models::Model;
use commonplace_proto::{
    convert::parse_tenant,
    v1::{self, import_request::Step},
};
use commonplace_runtime::{Cost, Reservation, log_cause, offload};
use commonplace_store::{Authenticator, Head, Size, staging::Staging};
use commonplace_types::{Address, DocumentHash, Error, Result, Scope, Token};
use rayon::prelude::*;
use tokio::{task::JoinHandle, time::timeout};
use tonic::Streaming;

use super::writer::Writers;
use crate::{
    limits,
    plan::{IdempotencyKey, Import, Outcome, Write},
};

const IDLE_TIMEOUT: Duration = Duration::from_mins(1);

/// Runs a whole import. However it ends, it leaves no text that a revision does not need.
pub(crate) async fn receive(
    authenticator: Authenticator,
    writers: Arc<Writers>,
    token: Option<Token>,
    mut steps: Streaming<v1::ImportRequest>,
) -> Result<Outcome> {
    let Step::Start(mut start) = next(&mut steps).await? else {
        return Err(Error::invalid("an import must begin with start"));
    };
    // Clear these two fields before the request is hashed, since a retry may change them.
    let tenant = parse_tenant(&std::mem::take(&mut start.tenant))?;
    let all_conflicts = std::mem::take(&mut start.all_conflicts);
    let head = authenticator.admit(token.as_ref(), tenant, Scope::Write).await?;
    let source = limits::import_source(&start.source)?.to_owned();
    let key = IdempotencyKey::of(&head.principal, "import", &start.idempotency_key, &start)?;

    let mut upload = Upload::new(&writers, &head);
    let import = async {
        let files = upload.receive(&mut steps).await?;
        let key = key.map(|key| key.also_covering(&fingerprint(&files)));
        // The upload may have outlasted the token, and the commit needs the present time.
        let head = authenticator.readmit(&head).await?;
        let import = Import { source, files, force: start.force, reset: start.reset };
        writers.commit(Write::import(head, import, start.message, key)?, all_conflicts).await
    };
    let outcome = import.await;

    // A replayed answer says nothing of the texts that this attempt stored.
    let all_used = |it: &Outcome| it.kept == 0 && !it.replayed;
    if let Err(error) = upload.release(outcome.as_ref().is_ok_and(all_used)).await {
        // The periodic clean-up will release the texts.
        log_cause(&error);
    }
    outcome
}

async fn next(steps: &mut Streaming<v1::ImportRequest>) -> Result<Step> {
    match timeout(IDLE_TIMEOUT, steps.message()).await {
        Ok(Ok(Some(v1::ImportRequest { step: Some(step) }))) => Ok(step),
        Ok(_) => {
            Err(Error::invalid("the import ended before its last step: nothing was committed"))
        }
        Err(_) => {
            Err(Error::invalid("the import sent nothing for a minute: nothing was committed"))
        }
    }
}

/// A hash of the files, by which a repeat of the import is known.
fn fingerprint(files: &[Change]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(file.address().as_str().as_bytes()).update(b"\0");
        hasher.update(&file.hash().map_or([0; 32], |hash| *hash.as_bytes()));
    }
    hasher.finalize().into()
}

/// An import that is being received.
struct Upload<'a> {
    writers: &'a Writers,
    head: &'a Head,
    staging: Staging,
    parts: i32,
    /// One part is stored while the next is compiled.
    storing: Option<JoinHandle<Result<Vec<DocumentHash>>>>,
    /// The texts that it was the first to store. `None` once a part has failed, which may have stored more.
    new_texts: Option<Vec<DocumentHash>>,
    /// For the compiled documents, which are held until the commit.
    memory: Vec<Reservation>,
    reserved: usize,
}

impl<'a> Upload<'a> {
    fn new(writers: &'a Writers, head: &'a Head) -> Self {
        let staging = Staging::new(head.tenant.clone());
        let (new_texts, memory) = (Some(Vec::new()), Vec::new());
        Self { writers, head, staging, parts: 0, storing: None, new_texts, memory, reserved: 0 }
    }

    /// All the files up to the last step, sorted, with their texts stored.
    async fn receive(&mut self, steps: &mut Streaming<v1::ImportRequest>) -> Result<Vec<Change>> {
        let (mut changes, mut present, mut gone) = (Vec::new(), Size::default(), Size::default());
        loop {
            let files = match next(steps).await? {
                Step::Files(part) => part.files,
                Step::Finish(_) => break,
                Step::Start(_) => return Err(Error::invalid("an import may start only once")),
            };
            let mut part = Size { documents: files.len() as u64, bytes: 0 };
            for file in &files {
                let total = if file.content.is_some() { &mut present } else { &mut gone };
                let bytes = file.content.as_ref().map_or(0, String::len) as u64;
                *total = Size { documents: total.documents + 1, bytes: total.bytes + bytes };
                part.bytes += bytes;
            }
            limits::tenant(present).and(limits::tenant(gone))?;
            let estimate = Catalog::estimate(part) as usize;
            self.reserve(estimate)?;

            let compile = || files.par_iter().map(|file| self.compile(file)).collect();
            let compiled: Result<Vec<_>> = offload(Cost::UNBOUNDED, compile);
            let compiled = compiled?;
            // A document that is dense with headings or links takes far more than its length suggests.
            let bytes = compiled
                .iter()
                .map(|it| if let Change::Put(it) = it { it.heap_bytes() } else { 0 });
            let more = bytes.sum::<usize>().saturating_sub(estimate);
            self.reserve(more)?;
            let texts =
                compiled.iter().zip(files).filter_map(|(it, file)| it.hash().zip(file.content));
            self.store(texts.collect()).await?;
            changes.extend(compiled);
        }
        self.finish_storing().await?;

        offload(Cost::UNBOUNDED, || {
            changes.sort_by(|a, b| a.address().as_str().cmp(b.address().as_str()))
        });
        if let Some([twice, _]) = changes.array_windows().find(|[a, b]| a.address() == b.address())
        {
            return Err(Error::invalid(format!("path {} is in the import twice", twice.address())));
        }
        Ok(changes)
    }

    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.reserved += bytes;
        self.memory.push(self.writers.memory.for_import(
            &self.head.tenant,
            bytes,
            self.reserved,
        )?);
        Ok(())
    }

    fn compile(&self, file: &v1::ImportFile) -> Result<Change> {
        let address = Address::new(&file.bundle, &file.path).map_err(|invalid| {
            let message = format!("{:?}: {invalid}", [&file.bundle, &file.path]);
            Error::invalid(message).in_field("files.files")
        })?;
        self.head.principal.require_bundle(address.bundle())?;
        let Some(text) = &file.content else { return Ok(Change::Remove(address)) };
        limits::document(text)
            .map_err(|it| Error::too_large(format!("{address}: {}", it.message())))?;
        Ok(Change::Put(Catalog::prepare(address, DocumentHash::of(text.as_bytes()), text)))
    }

    async fn store(&mut self, texts: BTreeMap<DocumentHash, String>) -> Result<()> {
        self.finish_storing().await?;
        self.parts += 1;
        let (staging, pool, part) = (self.staging.clone(), self.writers.pool.clone(), self.parts);
        let turn = self.writers.queries.take(&self.head.tenant).await?;
        self.storing = Some(tokio::spawn(async move {
            let _turn = turn;
            staging.store(&pool, part, &texts).await
        }));
        Ok(())
    }

    async fn finish_storing(&mut self) -> Result<()> {
        let Some(storing) = self.storing.take() else { return Ok(()) };
        let earlier = self.new_texts.take();
        let new = storing.await.map_err(Error::internal)??;
        self.new_texts = earlier.map(|mut all| {
            all.extend(new);
            all
        });
        Ok(())
    }

    async fn release(mut self, all_used: bool) -> Result<()> {
        let _ = self.finish_storing().await.inspect_err(log_cause);
        let (pool, since) = (&self.writers.pool, self.head.revision);
        match &self.new_texts {
            Some(_) if self.parts == 0 => Ok(()),
            Some(_) if all_used => self.staging.release(pool).await,
            Some(new) => self.staging.release_unused(pool, new, since).await,
            None => self.staging.clean_up(pool).await,
        }
    }
}
