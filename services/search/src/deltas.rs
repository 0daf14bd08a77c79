//! How a manifest differs from an earlier one.
//!
//! A tenant's requests are answered in batches, on its [spare catalog](crate::spare_catalog). So they hold up
//! no other read, and those that ask for the same revisions share the work.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change};
use commonplace_models::{Model, Rewind, TenantModels};
use commonplace_proto::{convert::revision_field, v1::GetManifestResponse};
use commonplace_runtime::{
    BatchWork, Batcher, Cost, PerKey, Turns, cores, grpc::ResponseBudget, offload,
};
use commonplace_store::{Head, PgPool};
use commonplace_types::{
    Error, Result, RevisionId, TenantName,
    table::{COLUMNS, write_header},
};
use foldhash::HashMap;
use jiff::Timestamp;

use crate::{model::SearchModel, read::manifest::find_bundle};

const MAX_WAITING_TENANTS: usize = 1024;

/// What one request asks for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    pub(crate) since: RevisionId,
    pub(crate) at: Option<RevisionId>,
    pub(crate) bundle: Option<String>,
}

/// Makes the deltas of all tenants.
pub(crate) struct Deltas {
    pool: PgPool,
    models: Arc<TenantModels<SearchModel>>,
    responses: Arc<ResponseBudget>,
    queues: PerKey<Batcher<TenantDeltas>>,
    turns: Turns,
}

impl Deltas {
    pub(crate) fn new(
        pool: PgPool,
        models: Arc<TenantModels<SearchModel>>,
        responses: Arc<ResponseBudget>,
    ) -> Arc<Self> {
        let turns = Turns::new("manifest deltas", 2 * cores(), MAX_WAITING_TENANTS);
        Arc::new(Self { pool, models, responses, queues: PerKey::default(), turns })
    }

    pub(crate) async fn get(
        self: &Arc<Self>,
        head: &Arc<Head>,
        asked: Comparison,
    ) -> Result<GetManifestResponse> {
        let queue =
            self.queues.get_or_make(&head.tenant, || Batcher::new(TenantDeltas(Arc::clone(self))));
        queue.submit((Arc::clone(head), asked)).await
    }

    /// Compares on `catalog`, which stands at `present`, and leaves it there.
    async fn compare(
        &self,
        tenant: &TenantName,
        (catalog, present, now): (&mut Catalog, RevisionId, Timestamp),
        asked: &Comparison,
    ) -> Result<GetManifestResponse> {
        let _turn = self.turns.take(tenant).await?;
        let mut connection = commonplace_store::acquire(&self.pool).await?;
        let mut to_at = None;
        if let Some(at) = asked.at {
            to_at = Some(Rewind::<Catalog>::fetch(&mut connection, tenant, present, at).await?);
        }
        let to_since =
            Rewind::fetch(&mut connection, tenant, asked.at.unwrap_or(present), asked.since)
                .await?;
        drop(connection);

        let (cost, time) =
            to_at.as_ref().map_or((Cost::default(), now), |it| (it.cost, it.earlier_time));
        offload(cost + to_since.cost, || {
            let undo =
                catalog.apply(to_at.iter().flat_map(|it| &it.updates).map(Change::from).collect());
            let delta = render(tenant, catalog, time, asked, &to_since);
            catalog.apply(undo);
            delta
        })
    }
}

struct TenantDeltas(Arc<Deltas>);

impl BatchWork for TenantDeltas {
    type Item = (Arc<Head>, Comparison);
    type Output = GetManifestResponse;
    const NAME: &'static str = "manifest_deltas";
    const MAX_WEIGHT: usize = 512;
    const MAX_WAITING: usize = 1024;

    async fn run(&self, requests: Vec<Self::Item>) -> Result<Vec<Result<GetManifestResponse>>> {
        let Self(deltas) = self;
        let newest = requests.iter().map(|(head, _)| head).max_by_key(|head| head.checked_at);
        let Some(newest) = newest else { return Ok(Vec::new()) };
        let (tenant, view) = (&newest.tenant, deltas.models.present(newest).await?);
        let copied_bytes = if view.spare.exists() { 0 } else { view.catalog.index_bytes() };
        if view.heap_bytes() + copied_bytes as u64 > deltas.models.budget() {
            let message =
                "the tenant leaves no memory to compare revisions: read the whole manifest";
            return Err(Error::too_large(message).in_field("since"));
        }
        deltas.models.reserve(tenant, &view, copied_bytes as u64)?;
        let mut spare = offload(Cost::text(copied_bytes), || view.spare.borrow(&view.catalog));
        let (present, now) = (view.revision(), view.time());
        drop(view);

        let (mut known, mut reservations, mut answers) =
            (HashMap::default(), Vec::new(), Vec::new());
        for (head, asked) in &requests {
            if !known.contains_key(asked) {
                let delta = deltas.compare(tenant, (&mut spare.catalog, present, now), asked).await;
                // Each may be as long as the manifest, and is held until the whole batch is answered.
                let reserve = |delta: GetManifestResponse| {
                    reservations.push(deltas.responses.reserve_shared(tenant, &delta.chunk)?);
                    Ok(delta)
                };
                known.insert(asked, delta.and_then(reserve));
            }
            answers.push(head.require_incarnation(newest.incarnation).and(known[asked].clone()));
        }
        spare.give_back();
        Ok(answers)
    }
}

/// The rows of `catalog` at `now` that differ from those of the revision that `rewind` leads to.
fn render(
    tenant: &str,
    catalog: &mut Catalog,
    now: Timestamp,
    asked: &Comparison,
    rewind: &Rewind<Catalog>,
) -> Result<GetManifestResponse> {
    let bundle =
        find_bundle(catalog, &asked.bundle).map_err(|error| error.at_revision(rewind.later))?;
    let (bundle, back) =
        (bundle.map(str::to_owned), rewind.updates.iter().map(Change::from).collect());
    let delta = catalog.delta(back, rewind.earlier_time, now, bundle.as_deref());

    let (mut text, (bundles, more)) = (String::new(), catalog.first_bundles_by_cell());
    write_header(&mut text, tenant, bundles, more);
    text += &format!("# since: {}\n# removed: {}\n", asked.since, delta.removed.join(" "));
    if rewind.redacted > 0 {
        // Without their text there is no telling which rows those documents had.
        text += &format!(
            "# redacted: {} (this delta may be incomplete: read the whole manifest)\n",
            rewind.redacted
        );
    }
    text.extend([COLUMNS, "\n", &delta.rows]);
    Ok(GetManifestResponse {
        revision: revision_field(rewind.later),
        redacted: rewind.redacted as u32,
        total_bytes: text.len() as u64,
        chunk: text.into(),
        ..GetManifestResponse::default()
    })
}
