//! Defines [`Admin`], and its operations on tenants: listing, deleting and pruning.

use std::num::NonZero;

use commonplace_postgres::DatabaseOptions;
use commonplace_runtime::detached;
use commonplace_store::{
    Authenticator, PgPool,
    tenants::{self, Tenant},
};
use commonplace_types::{Error, Result, TenantName};

use crate::wire::ITEMS_PER_MESSAGE;

/// Administers every tenant. It needs only Postgres: replicas learn of its changes from there.
pub struct Admin {
    pub(super) pool: PgPool,
    pub(super) authenticator: Authenticator,
}

/// Part of a list that is sorted by name.
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` for the next page, or `None` if this is the last.
    pub next: Option<String>,
}

impl Admin {
    pub(crate) fn new(pool: PgPool, authenticator: Authenticator) -> Self {
        Self { pool, authenticator }
    }

    /// Connects for a CLI command. It fails at once, with the cause, unless a primary answers.
    pub async fn connect(database: &DatabaseOptions) -> anyhow::Result<Self> {
        // Without the services' session settings, a command waits for a lock as long as it takes.
        let pool = database.connect(&[]).await?;
        Ok(Self { authenticator: Authenticator::new(&pool), pool })
    }

    /// A page of the tenants whose names come after `after`.
    pub async fn list_tenants(&self, after: Option<&str>) -> Result<Page<Tenant>> {
        let list = async |after, limit| tenants::list(&self.pool, after, limit).await;
        Page::fetch(after, list, |tenant| &tenant.name).await
    }

    /// Deletes a tenant with its documents, history and tokens, even if the caller goes away.
    pub async fn delete_tenant(&self, tenant: TenantName) -> Result<()> {
        let pool = self.pool.clone();
        detached(async move { tenants::delete(&pool, &tenant).await }).await
    }

    /// Drops all but the newest `keep` revisions, and the texts that only the dropped ones held.
    /// Returns the number of revisions dropped.
    pub async fn prune(&self, tenant: &TenantName, keep: NonZero<u32>) -> Result<u64> {
        tenants::prune(&self.pool, tenant, keep).await
    }
}

impl<T> Page<T> {
    /// Fetches one page with `list(after, limit)`. `name` gives the name that an item is sorted by.
    pub(super) async fn fetch<'a, F: Future<Output = Result<Vec<T>>>>(
        after: Option<&'a str>,
        list: impl FnOnce(&'a str, usize) -> F,
        name: fn(&T) -> &str,
    ) -> Result<Self> {
        // Every name comes after the empty one.
        let after = after.unwrap_or_default();
        if after.contains('\0') {
            return Err(Error::invalid_field("after", "must be the next of an earlier page"));
        }
        // One more than a page, to learn whether another follows.
        let mut items = list(after, ITEMS_PER_MESSAGE + 1).await?;
        let has_more = items.len() > ITEMS_PER_MESSAGE;
        items.truncate(ITEMS_PER_MESSAGE);
        let next = items.last().filter(|_| has_more).map(|last| name(last).to_owned());
        Ok(Self { items, next })
    }
}
