//! The memory that writes hold, apart from the catalogs.

use commonplace_runtime::{Capacity, Reservation};
use commonplace_types::{Error, Result, TenantName};

/// Each kind may always take this much, so that the largest transaction fits in one tenant's share.
const MIN_BYTES: u64 = 256 << 20;
/// A text that a draft holds is also in its statement, or in the result of the query that fetched it.
const COPIES_OF_TEXT: usize = 2;
/// A batch's memory is reserved in whole steps, so that a usual batch reserves none.
const STEP_BYTES: usize = 256 << 10;

/// Of each kind, one tenant may take half.
pub(crate) struct WriteMemory {
    /// Requests, and the texts that they edit or rewrite.
    writes: Capacity,
    /// The compiled documents of imports, which are on their way into a catalog.
    imports: Capacity,
    /// One tenant's share of each.
    write_share: usize,
    import_share: usize,
}

/// The memory of the texts of one batch.
pub(super) struct BatchMemory {
    share: Capacity,
    reservations: Vec<Reservation>,
    reserved: usize,
    max_bytes: usize,
}

impl WriteMemory {
    pub(super) fn new(budget: u64) -> Self {
        let [writes, imports] = [4, 2].map(|part| (budget / part).max(MIN_BYTES) as usize);
        Self {
            writes: Capacity::new("bytes of writes", writes),
            imports: Capacity::new("bytes of imports", imports),
            write_share: writes / 2,
            import_share: imports / 2,
        }
    }

    /// Like a [batch](BatchMemory::cover), a request is never charged more than half of its tenant's share.
    pub(crate) fn for_request(&self, tenant: &TenantName, bytes: usize) -> Result<Reservation> {
        self.writes.share_of(tenant).reserve(bytes.min(self.write_share / 2))
    }

    /// Reserves `more` for an import that then holds `total`.
    pub(super) fn for_import(
        &self,
        tenant: &TenantName,
        more: usize,
        total: usize,
    ) -> Result<Reservation> {
        if total > self.import_share {
            return Err(Error::too_large(
                "the import needs more memory than a tenant may take: import fewer files at a time, or raise \
                 the commit service's --memory-budget",
            ));
        }
        self.imports.share_of(tenant).reserve(more)
    }

    pub(super) fn for_batch(&self, tenant: &TenantName) -> BatchMemory {
        let (share, max_bytes) = (self.writes.share_of(tenant), self.write_share / 2);
        BatchMemory { share, reservations: Vec::new(), reserved: 0, max_bytes }
    }
}

impl BatchMemory {
    /// Reserves what the batch lacks to hold `text_bytes`. A write that the limits allow must fit even
    /// in a small budget, so a batch is never charged more than half of its tenant's share.
    pub(super) fn cover(&mut self, text_bytes: usize) -> Result<()> {
        let needed = (COPIES_OF_TEXT * text_bytes).min(self.max_bytes) / STEP_BYTES * STEP_BYTES;
        if needed > self.reserved {
            self.reservations.push(self.share.reserve(needed - self.reserved)?);
            self.reserved = needed;
        }
        Ok(())
    }
}
