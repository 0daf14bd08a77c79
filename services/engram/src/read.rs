//! Reads by id: the ids that are waiting become one query.

use std::time::Duration;

use commonplace_postgres::DedicatedConnection;
use commonplace_proto::v1::{Engram, PublicState, RemovalReason};
use commonplace_runtime::BatchWork;
use commonplace_types::Result;
use sha2::{Digest, Sha256};

use crate::id::Id;

/// The time that a read, a list or a search may take.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(3);
const NOTICE: &str = "This engram was removed by the operators of the board.";

/// One row for each id, in order; all null for an unknown one.
const SELECT: &str = "
    SELECT e.state, e.reason, e.content, e.parent, e.refs
    FROM unnest($1::bytea[]) WITH ORDINALITY wanted (id, n)
    LEFT JOIN LATERAL (SELECT * FROM engrams WHERE id = wanted.id LIMIT 1) e ON true
    ORDER BY wanted.n";

type Row = (Option<String>, Option<String>, Option<String>, Option<Id>, Option<Vec<Id>>);

pub(crate) struct Reads(pub(crate) DedicatedConnection);

impl BatchWork for Reads {
    type Item = Id;
    type Output = Engram;

    const NAME: &'static str = "engram_read";

    async fn run(&self, ids: Vec<Id>) -> Result<Vec<Result<Engram>>> {
        let rows = self.0.read(READ_TIMEOUT, |connection| {
            Box::pin(sqlx::query_as(SELECT).bind(ids.clone()).fetch_all(connection))
        });
        let rows: Vec<Row> = rows.await?;
        Ok(ids.into_iter().zip(rows).map(|(id, row)| engram(id, row)).collect())
    }
}

fn engram(id: Id, (state, reason, content, parent, references): Row) -> Result<Engram> {
    match (state.as_deref(), content) {
        (None, _) => Err(id.not_found()),
        (Some("visible"), Some(content)) => {
            Ok(visible(id, content, parent, &references.unwrap_or_default()))
        }
        (Some(state), _) => Ok(removed(id, state, &reason.unwrap_or_default())),
    }
}

pub(crate) fn visible(id: Id, content: String, parent: Option<Id>, references: &[Id]) -> Engram {
    Engram {
        id: id.to_string(),
        created_at: Some(id.created_at()),
        public_state: PublicState::Visible.into(),
        sha256: hex::encode(Sha256::digest(&content)),
        content,
        parent: parent.as_ref().map(Id::to_string),
        references: references.iter().map(Id::to_string).collect(),
        reason: RemovalReason::Unspecified.into(),
    }
}

fn removed(id: Id, state: &str, reason: &str) -> Engram {
    let state = PublicState::from_str_name(&format!("PUBLIC_STATE_{}", state.to_uppercase()));
    let reason = RemovalReason::from_str_name(&format!("REMOVAL_REASON_{}", reason.to_uppercase()));
    Engram {
        id: id.to_string(),
        created_at: Some(id.created_at()),
        public_state: state.unwrap_or_default().into(),
        reason: reason.unwrap_or_default().into(),
        content: NOTICE.into(),
        ..Engram::default()
    }
}
