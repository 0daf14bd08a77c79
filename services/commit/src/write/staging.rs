//! Receives an import, storing its texts as they arrive and before the head is locked.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use commonplace_catalog::{Catalog, Change, DocumentHash};
use commonplace_models::{Authenticator, Head, Model, Size};
use commonplace_postgres::Query;
use commonplace_proto::v1::{self, Scope, import_request::Step};
use commonplace_runtime::{Error, Reservation, Result, offload};
use rayon::prelude::*;
use sqlx::PgPool;
use tokio::{task::JoinHandle, time::timeout};
use tonic::Streaming;

use super::{
    Outcome, Write, Writers,
    import::{Import, hash_of},
    replay::ReplayKey,
    request::Intent,
};
use crate::{garbage, limits, texts, wire};

const QUIET_LIMIT: Duration = Duration::from_secs(60);

const STAGE: &str = "
    WITH stored AS (
        INSERT INTO texts (tenant, hash, content) SELECT $1, * FROM unnest($4::bytea[], $5::bytea[])
        ON CONFLICT DO NOTHING
    )
    INSERT INTO staged_texts (tenant, import, part, hashes) VALUES ($1, $2, $3, $4)";

/// Runs a whole import. However it ends, it leaves no text that a revision does not need.
pub(crate) async fn receive(
    authenticator: Arc<Authenticator>,
    writers: Arc<Writers>,
    token: String,
    mut steps: Streaming<v1::ImportRequest>,
) -> Result<Outcome> {
    let Step::Start(mut start) = next(&mut steps).await? else {
        return Err(Error::invalid("an import must begin with start"));
    };
    let head =
        authenticator.admit(&token, &std::mem::take(&mut start.tenant), Scope::Write).await?;
    let all_conflicts = std::mem::take(&mut start.all_conflicts);
    let source = limits::import_source(&start.source)?.to_owned();
    let key = ReplayKey::of(&head.principal, "import", &start.idempotency_key, &start)?;

    let mut stage = Stage::new(&writers, &head);
    let import = async {
        let files = stage.receive(&mut steps).await?;
        let key = key.map(|key| key.and(&fingerprint(&files)));
        // Again, since the upload may have outlasted the token, and for the commit's time.
        let head = authenticator.readmit(&head).await?;
        let import =
            Intent::Import(Import { source, files, force: start.force, reset: start.reset });
        let write = Write::new(head, import, start.message, key)?;
        writers.commit(Write { all_conflicts, ..write }).await
    };
    let outcome = import.await;

    // A replayed answer says nothing of the texts that this attempt stored.
    let all_used = |it: &Outcome| it.kept == 0 && !it.replayed;
    if let Err(error) = stage.release(outcome.as_ref().is_ok_and(all_used)).await {
        // The periodic sweep gets them.
        error.report();
    }
    outcome
}

async fn next(steps: &mut Streaming<v1::ImportRequest>) -> Result<Step> {
    match timeout(QUIET_LIMIT, steps.message()).await {
        Ok(Ok(Some(v1::ImportRequest { step: Some(step) }))) => Ok(step),
        Ok(_) => {
            Err(Error::invalid("the import ended before its last step: nothing was committed"))
        }
        Err(_) => {
            Err(Error::invalid("the import sent nothing for a minute: nothing was committed"))
        }
    }
}

fn fingerprint(files: &[Change]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(file.address().as_str().as_bytes()).update(b"\0");
        hasher.update(&hash_of(file).map_or([0; 32], |hash| *hash.as_bytes()));
    }
    hasher.finalize().into()
}

/// An import's claim on the texts that it has stored.
struct Stage<'a> {
    writers: &'a Writers,
    head: &'a Head,
    id: i64,
    parts: i32,
    /// One part is stored while the next is compiled.
    storing: Option<JoinHandle<Result<()>>>,
    /// For the compiled documents, which are held until the commit.
    memory: Vec<Reservation>,
}

impl<'a> Stage<'a> {
    fn new(writers: &'a Writers, head: &'a Head) -> Self {
        Self { writers, head, id: rand::random(), parts: 0, storing: None, memory: Vec::new() }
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
            self.memory.push(self.writers.reserve(Catalog::estimate(part) as usize)?);

            let compile = || files.par_iter().map(|file| self.compile(file)).collect();
            let compiled: Result<Vec<_>> = offload(usize::MAX, compile);
            let compiled = compiled?;
            let texts =
                compiled.iter().zip(files).filter_map(|(it, file)| hash_of(it).zip(file.content));
            self.store(texts.collect()).await?;
            changes.extend(compiled);
        }
        self.stored().await?;

        offload(usize::MAX, || {
            changes.sort_by(|a, b| a.address().as_str().cmp(b.address().as_str()))
        });
        if let Some([twice, _]) = changes.array_windows().find(|[a, b]| a.address() == b.address())
        {
            return Err(Error::invalid(format!("path {} is in the import twice", twice.address())));
        }
        Ok(changes)
    }

    fn compile(&self, file: &v1::ImportFile) -> Result<Change> {
        let field = format_args!("{:?}: ", [&file.bundle, &file.path]);
        let address = wire::address(field, &file.bundle, &file.path)?;
        self.head.principal.require_bundle(address.bundle())?;
        let Some(text) = &file.content else { return Ok(Change::Remove(address)) };
        limits::document(text.len())?;
        Ok(Change::Put(Catalog::prepare(address, DocumentHash::of(text.as_bytes()), text)))
    }

    async fn store(&mut self, texts: BTreeMap<DocumentHash, String>) -> Result<()> {
        self.stored().await?;
        self.parts += 1;
        let (pool, tenant) = (self.writers.pool.clone(), Arc::clone(&self.head.tenant));
        self.storing = Some(tokio::spawn(stage(pool, tenant, self.id, self.parts, texts)));
        Ok(())
    }

    async fn stored(&mut self) -> Result<()> {
        match self.storing.take() {
            Some(storing) => storing.await.map_err(Error::internal)?,
            None => Ok(()),
        }
    }

    async fn release(mut self, committed: bool) -> Result<()> {
        let stored = self.stored().await;
        if self.parts > 0 {
            garbage::release(&self.writers.pool, &self.head.tenant, self.id, committed).await?;
        }
        stored
    }
}

async fn stage(
    pool: PgPool,
    tenant: Arc<str>,
    import: i64,
    part: i32,
    texts: BTreeMap<DocumentHash, String>,
) -> Result<()> {
    let stage = sqlx::query(STAGE).bind(&*tenant).bind(import).bind(part);
    let stage = stage.bind(texts::raw(texts.keys().copied()));
    let stage = stage.bind(texts.values().map(String::as_bytes).collect::<Vec<_>>());
    stage.execute(&pool).within("postgres stage texts", texts::LIMIT).await.map(drop)
}
