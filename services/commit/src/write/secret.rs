//! Finds where a tenant's history holds some text.
//!
//! The search is made here and not in SQL, because Postgres may log the parameters of a statement.

use std::collections::BTreeSet;

use commonplace_catalog::DocumentHash;
use commonplace_models::{RevisionId, rows};
use commonplace_postgres::classify;
use commonplace_runtime::Result;
use futures_util::TryStreamExt;
use memchr::memmem::Finder;
use sqlx::PgConnection;

const MOST_REVISIONS: usize = 1000;

/// A text to look for, with whichever line ends.
pub(super) struct Secret(Vec<Finder<'static>>);

impl Secret {
    pub(super) fn new(text: &str) -> Self {
        let with_line_feeds = text.replace("\r\n", "\n");
        let forms = ["\n", "\r\n", "\r"].map(|line_end| with_line_feeds.replace('\n', line_end));
        let forms: BTreeSet<&str> = forms.iter().map(String::as_str).chain([text]).collect();
        Self(forms.into_iter().map(|form| Finder::new(form).into_owned()).collect())
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|finder| finder.find(text.as_bytes()).is_some())
    }

    /// Every stored version that holds it.
    pub(super) async fn versions(
        &self,
        tenant: &str,
        connection: &mut PgConnection,
    ) -> Result<BTreeSet<DocumentHash>> {
        let mut found = BTreeSet::new();
        let all = sqlx::query("SELECT hash, content FROM texts WHERE tenant = $1").bind(tenant);
        let mut all = all.fetch(connection);
        while let Some(row) = all.try_next().await.map_err(classify)? {
            if self.is_in(rows::text(&row, 1)?.unwrap_or_default()) {
                found.extend(rows::hash(&row, 0));
            }
        }
        Ok(found)
    }

    /// The newest revisions whose message holds it. A revision's id is a hash of its message, so
    /// that cannot be erased.
    pub(super) async fn revisions(
        &self,
        tenant: &str,
        connection: &mut PgConnection,
    ) -> Result<Vec<String>> {
        const MESSAGES: &str = "
            SELECT id, message FROM revisions WHERE tenant = $1 AND message IS NOT NULL
            ORDER BY seq DESC";
        let mut found = Vec::new();
        let mut all =
            sqlx::query_as::<_, ([u8; 32], String)>(MESSAGES).bind(tenant).fetch(connection);
        while let Some((id, message)) = all.try_next().await.map_err(classify)? {
            if found.len() < MOST_REVISIONS && self.is_in(&message) {
                found.push(RevisionId::from(id).to_string());
            }
        }
        Ok(found)
    }
}
