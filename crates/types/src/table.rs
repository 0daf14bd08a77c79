//! The tab-separated tables that show concepts: the manifest, and the hits of a search.

use std::fmt::Write;

use crate::{
    Stamp,
    encoding::{encode, encode_cell},
};

/// The manifest's column line, without its line break.
pub const COLUMNS: &str = "id\tbundle\tkind\tstatus\tgrain\tsummary\tlinks";

/// A concept's cells. All but the bundle are already encoded, and free of tabs and line breaks.
#[expect(missing_docs, reason = "the fields are the columns")]
pub struct Row<'a, Links> {
    pub id: &'a str,
    pub bundle: &'a str,
    pub kind: &'a str,
    pub status: &'a str,
    pub grain: &'a str,
    pub summary: &'a str,
    pub links: Links,
}

impl<'a, Links: Iterator<Item = &'a str>> Row<'a, Links> {
    /// Appends it as a line of the manifest.
    pub fn write(self, out: &mut String) {
        self.write_cells(out);
        out.push('\n');
    }

    /// Appends it as a line of search hits, whose last cell says where to start reading. `stamp` is
    /// `None` in a table without dates, and `Some(None)` if the document's is not known.
    pub fn write_as_hit(
        self,
        out: &mut String,
        stamp: Option<Option<&Stamp>>,
        position: Option<u32>,
    ) {
        self.write_cells(out);
        match stamp {
            Some(Some(Stamp { updated, author })) => _ = write!(out, "\t{updated:.0}\t{author}"),
            Some(None) => out.push_str("\t-\t-"),
            None => {}
        }
        match position {
            Some(position) => _ = writeln!(out, "\t{position}"),
            None => out.push_str("\t-\n"),
        }
    }

    fn write_cells(self, out: &mut String) {
        let Self { id, bundle, kind, status, grain, summary, mut links } = self;
        for cell in [id, &encode_cell(bundle), kind, status, grain, summary] {
            out.extend([if cell.is_empty() { "-" } else { cell }, "\t"]);
        }
        out.push_str(links.next().unwrap_or("-"));
        links.for_each(|id| out.extend([" ", id]));
    }
}

/// An answer that is not about the whole tenant names this many of its bundles, and counts the rest.
pub const LISTED_BUNDLES: usize = 50;

/// Appends the comments that every table starts with: the tenant, `bundles`, and how many `more` there are.
pub fn write_header<'a>(
    out: &mut String,
    tenant: &str,
    bundles: impl IntoIterator<Item = &'a str>,
    more: usize,
) {
    out.extend(["# tenant: ", tenant, "\n# bundles: "]);
    for (index, bundle) in bundles.into_iter().enumerate() {
        out.extend([if index == 0 { "" } else { " " }, &encode_cell(bundle)]);
    }
    out.push('\n');
    if more > 0 {
        out.extend(["# more bundles: ", &more.to_string(), "\n"]);
    }
}

/// What a table of search hits says of the search, after the usual header.
pub struct SearchHeader<'a> {
    /// The bundle that the search was narrowed to.
    pub bundle: Option<&'a str>,
    /// The query, on one line.
    pub query: &'a str,
    /// How many rows match the query.
    pub direct: usize,
    /// How many rows follow those because they are linked from them.
    pub linked: usize,
    /// For a list: how many concepts pass its filter, on this page or another.
    pub total: Option<u32>,
    /// Whether the rows have the cells `updated` and `author`.
    pub has_dates: bool,
}

impl SearchHeader<'_> {
    /// Appends the comments and the column line.
    pub fn write(&self, out: &mut String) {
        let Self { bundle, query, direct, linked, total, has_dates } = self;
        if let Some(bundle) = bundle {
            out.extend(["# bundle: ", &encode(bundle, char::is_control), "\n"]);
        }
        out.extend(["# query: ", query, "\n"]);
        let _ = writeln!(out, "# hits: {direct} direct, {linked} linked");
        if let Some(total) = total {
            let _ = writeln!(out, "# total: {total}");
        }
        out.extend([COLUMNS, if *has_dates { "\tupdated\tauthor" } else { "" }, "\tpos\n"]);
    }
}
