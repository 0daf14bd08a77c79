//! Checks a tenant's log, and its head against a cold compile of its documents.

use commonplace_catalog::{COMPILER_VERSION, Catalog};
use commonplace_models::load_uncached;
use commonplace_store::{
    Size,
    verify::{self, LogCheck},
};
use commonplace_types::{Result, TenantName};

use super::operations::Admin;

/// What [`Admin::verify`] found.
#[derive(Debug, Default)]
pub struct Verified {
    pub revisions: u64,
    pub documents: u64,
    /// The head was made by another version of the compiler, so its digest was not checked.
    pub other_compiler: bool,
    pub faults: Vec<String>,
}

impl Admin {
    /// Checks every stored hash, the chain of revisions, and the head's digest. It sees one moment
    /// of the database, and blocks no one.
    pub async fn verify(&self, tenant: &TenantName) -> Result<Verified> {
        let mut snapshot = verify::begin_snapshot(&self.pool).await?;
        let LogCheck { revisions, last, faults } = verify::check(&mut snapshot, tenant).await?;
        let mut found = Verified { revisions, faults, ..Verified::default() };
        if !found.faults.is_empty() {
            return Ok(found);
        }

        let (catalog, head) = load_uncached::<Catalog>(&mut snapshot, tenant).await?;
        found.documents = catalog.len() as u64;
        if head.size != (Size { documents: found.documents, bytes: catalog.bytes() }) {
            found.faults.push("the head's size is not that of its documents".into());
        }
        if last.as_ref().map(|last| last.id) != head.revision.committed() {
            found.faults.push("the head is not the last revision of the log".into());
        } else if let Some(last) = last {
            found.other_compiler = last.compiler != COMPILER_VERSION;
            if !found.other_compiler && last.digest != catalog.digest() {
                found.faults.push("the head's digest is not that of a cold compile".into());
            }
        }
        Ok(found)
    }
}
