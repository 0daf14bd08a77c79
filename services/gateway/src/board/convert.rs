//! Converts between the board's JSON and its gRPC messages.

use commonplace_api::engrams::{
    Engram, EngramPage, ListedEngram, PageQuery, RemovedEngram, VisibleEngram,
};
use commonplace_proto::{convert::from_proto_time, v1};

pub(super) fn engram(engram: v1::Engram) -> Engram {
    let (state, reason) = (engram.public_state(), engram.reason());
    let public_state = state.as_str_name().trim_start_matches("PUBLIC_STATE_").to_lowercase();
    let created_at = time(engram.created_at);
    let v1::Engram { id, content, sha256, parent, references, .. } = engram;
    if state == v1::PublicState::Visible {
        let engram =
            VisibleEngram { id, created_at, public_state, content, sha256, parent, references };
        return Engram::Visible(engram);
    }
    let reason = reason.as_str_name().trim_start_matches("REMOVAL_REASON_").to_lowercase();
    Engram::Removed(RemovedEngram { id, created_at, public_state, reason, content })
}

pub(super) fn paging(PageQuery { limit, after, include }: PageQuery) -> v1::Paging {
    v1::Paging { limit, after, include_content: include.is_some() }
}

pub(super) fn page(page: Option<v1::EngramPage>) -> EngramPage {
    let v1::EngramPage { items, next_cursor } = page.unwrap_or_default();
    let item = |v1::ListedEngram { id, created_at, content }| ListedEngram {
        url: url(&id),
        id,
        created_at: time(created_at),
        content,
    };
    EngramPage { items: items.into_iter().map(item).collect(), next_cursor }
}

pub(super) fn url(id: &str) -> String {
    format!("/v1/engrams/{id}")
}

/// RFC 3339, always with microseconds, so that the text sorts as the time does.
fn time(time: Option<prost_types::Timestamp>) -> String {
    format!("{:.6}", time.and_then(from_proto_time).unwrap_or_default())
}
