//! The manifest: one line of tab-separated values for each concept.

use jiff::Timestamp;

use crate::catalog::Catalog;
use crate::concept::Concept;
use crate::encoding::encode_cell;

/// The manifest's column line, without its line break.
pub const COLUMNS: &str = "id\tbundle\tkind\tstatus\tgrain\tsummary\tlinks";

impl Catalog {
    /// The manifest at `now`: whole, or with only the rows of one of [`Self::bundles`].
    pub fn manifest(&self, tenant: &str, bundle: Option<&str>, now: Timestamp) -> String {
        let mut manifest = String::new();
        self.write_header(&mut manifest, tenant);
        manifest.extend([COLUMNS, "\n"]);
        for bundle in bundle.map_or_else(|| self.bundles_by_cell(), |bundle| vec![bundle]) {
            let slots = self.table.slots_in(bundle);
            for concept in self.sorted_by_id(slots) {
                concept.write_row(&mut manifest, now);
                manifest.push('\n');
            }
        }
        manifest
    }

    /// Appends the lines `# tenant: …` and `# bundles: …`, each with its line break.
    pub fn write_header(&self, out: &mut String, tenant: &str) {
        out.extend(["# tenant: ", tenant, "\n# bundles: "]);
        for (index, bundle) in self.bundles_by_cell().into_iter().enumerate() {
            out.extend([if index == 0 { "" } else { " " }, &encode_cell(bundle)]);
        }
        out.push('\n');
    }

    /// Sorted as a reader of the manifest would sort them, who sees only the encoded names.
    fn bundles_by_cell(&self) -> Vec<&str> {
        let mut bundles: Vec<_> = self.bundles().collect();
        bundles.sort_by_key(|bundle| encode_cell(bundle));
        bundles
    }
}

impl Concept<'_> {
    /// Appends its row as of `now`, without a line break, so that more cells can follow.
    pub fn write_row(self, out: &mut String, now: Timestamp) {
        let fields = self.compiled();
        let bundle = encode_cell(self.address().bundle());
        let status = fields.status(now);
        for cell in [self.id(), &bundle, fields.kind(), status, fields.grain(), fields.summary()] {
            out.extend([if cell.is_empty() { "-" } else { cell }, "\t"]);
        }
        let links = self.links();
        if links.is_empty() {
            out.push('-');
        }
        for (index, target) in links.into_iter().enumerate() {
            out.extend([if index == 0 { "" } else { " " }, target.id()]);
        }
    }
}
