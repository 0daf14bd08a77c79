//! Creates, lists and deletes tenants.

use commonplace_models::{
    RevisionId, Size, invalid_tenant,
    rows::{BULK, QUICK},
};
use commonplace_postgres::Query;
use commonplace_proto::{is_tenant_name, v1};
use commonplace_runtime::{Error, Result};
use sqlx::{PgConnection, PgPool, PgTransaction};

use crate::{wire::ITEMS_PER_MESSAGE, write::lock_head};

const DELETE: &str = "
    WITH tokens AS (DELETE FROM tokens WHERE tenant = $1),
         revisions AS (DELETE FROM revisions WHERE tenant = $1),
         bundle_lists AS (DELETE FROM bundle_lists WHERE tenant = $1),
         changes AS (DELETE FROM changes WHERE tenant = $1),
         documents AS (DELETE FROM documents WHERE tenant = $1),
         import_bases AS (DELETE FROM import_bases WHERE tenant = $1),
         texts AS (DELETE FROM texts WHERE tenant = $1),
         erasures AS (DELETE FROM erasures WHERE tenant = $1),
         staged_texts AS (DELETE FROM staged_texts WHERE tenant = $1),
         idempotency_keys AS (DELETE FROM idempotency_keys WHERE tenant = $1)
    DELETE FROM tenants WHERE name = $1";

pub(super) fn check_name(tenant: &str) -> Result<()> {
    if is_tenant_name(tenant) { Ok(()) } else { Err(invalid_tenant()) }
}

/// Refuses a cursor that no page of names can have ended with.
pub(super) fn check_cursor(after: &str) -> Result<()> {
    if after.contains('\0') {
        return Err(Error::invalid("after must be the next of an earlier page"));
    }
    Ok(())
}

/// Creates the tenant, unless it exists.
pub(crate) async fn create_tenant(connection: &mut PgConnection, tenant: &str) -> Result<()> {
    let create =
        sqlx::query("INSERT INTO tenants (name, revision) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    let create = create.bind(tenant).bind(*RevisionId::origin().as_bytes()).execute(connection);
    create.within("postgres create tenant", BULK).await.map(drop)
}

/// Begins a transaction that holds the lock on an existing tenant's head.
pub(super) async fn lock_tenant(pool: &PgPool, tenant: &str) -> Result<PgTransaction<'static>> {
    check_name(tenant)?;
    let mut transaction = pool.begin().within("postgres begin", QUICK).await?;
    if !lock_head(&mut transaction, tenant, true).await? {
        return Err(Error::not_found(format!("there is no tenant {tenant}")));
    }
    Ok(transaction)
}

/// A page of the tenants whose names come after `after`.
pub async fn list_tenants(pool: &PgPool, after: &str) -> Result<v1::ListTenantsResponse> {
    check_cursor(after)?;
    let rows = sqlx::query_as(
        "SELECT name, revision, documents, bytes FROM tenants WHERE name > $1 ORDER BY name LIMIT $2",
    );
    let rows = rows.bind(after).bind(ITEMS_PER_MESSAGE as i64 + 1).fetch_all(pool);
    let mut tenants = Vec::new();
    for row in rows.within("postgres tenants", QUICK).await? {
        let (name, revision, documents, bytes): (String, [u8; 32], i64, i64) = row;
        let Size { documents, bytes } = Size::stored(documents, bytes);
        let revision = RevisionId::from(revision).to_string();
        tenants.push(v1::Tenant { name, revision, documents, bytes });
    }
    let next = end_page(&mut tenants).map(|last| last.name.clone());
    Ok(v1::ListTenantsResponse { tenants, next })
}

/// Cuts off the item that was fetched to learn of a next page. If there was one, gives the last.
pub(super) fn end_page<T>(items: &mut Vec<T>) -> Option<&T> {
    let more = items.len() > ITEMS_PER_MESSAGE;
    items.truncate(ITEMS_PER_MESSAGE);
    items.last().filter(|_| more)
}

/// Deletes a tenant with its documents, history and tokens.
pub async fn delete_tenant(pool: &PgPool, tenant: &str) -> Result<()> {
    let mut transaction = lock_tenant(pool, tenant).await?;
    let delete = sqlx::query(DELETE).bind(tenant).execute(&mut *transaction);
    delete.within("postgres delete tenant", BULK).await?;
    transaction.commit().commits_within("postgres commit", BULK).await
}
