//! Converts a search's mode, and what its answer says about it, for both HTTP and MCP.

use commonplace_api::{Mode, Retrieval};
use commonplace_proto::v1::{self, SearchMode};

/// A request's field `mode`.
pub(crate) fn mode_field(mode: Option<Mode>) -> i32 {
    i32::from(match mode {
        None => SearchMode::Unspecified,
        Some(Mode::Words) => SearchMode::Words,
        Some(Mode::Hybrid) => SearchMode::Hybrid,
    })
}

/// An answer's field `retrieval`. A replica of 0.1.0 sends none, and searches by words.
pub(crate) fn retrieval(field: Option<v1::Retrieval>) -> Retrieval {
    let field = field.unwrap_or_default();
    let mode = if field.mode() == SearchMode::Hybrid { Mode::Hybrid } else { Mode::Words };
    let v1::Retrieval { degraded, pending_passages, weak, .. } = field;
    Retrieval { mode, degraded, pending_passages, weak }
}
