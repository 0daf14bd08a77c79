//! All tools, and which of them a caller is offered.

use std::sync::LazyLock;

use commonplace_types::{Error, Reason, Result, Scope};
use rmcp::model::ToolAnnotations;

use super::{
    changes, concepts, context, documents, engrams, grep, history, remember, tables, tool::Tool,
};
use crate::gateway::Gateway;

/// Every conversation pays for these definitions, so keep their words few.
static DEFAULT: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::read("context", context::context),
        Tool::write("remember", remember::remember)
            .hiding(&["bundle"])
            .with_hints(|hints| hints.destructive(false).idempotent(true)),
        Tool::read("search", tables::search),
        Tool::read("grep", grep::grep).hiding(&["bundle", "limit"]),
        Tool::read("manifest", tables::manifest),
        Tool::read("get", concepts::get),
        Tool::read("read", documents::read),
        Tool::write("write", changes::write).hiding(&["id"]).with_hints(idempotent),
        Tool::write("edit", changes::edit).hiding(&["id"]),
        Tool::write("move", changes::move_to)
            .hiding(&["id", "bundle", "replaces", "message"])
            .with_hints(idempotent),
        Tool::write("delete", changes::delete).hiding(&["id", "message"]).with_hints(idempotent),
        Tool::read("history", history::history).hiding(&["id", "until"]),
        Tool::write("revert", history::revert)
            .hiding(&["id", "bundle", "message"])
            .with_hints(idempotent),
        Tool::read("snapshot", history::snapshot),
    ]
});

static DATABASE: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::write("transact", changes::transact),
        Tool::write("restore", history::restore).with_hints(idempotent),
    ]
});

fn idempotent(hints: ToolAnnotations) -> ToolAnnotations {
    hints.idempotent(true)
}

static ENGRAMS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let tools = [
        Tool::write("engram_post", engrams::post).with_hints(|hints| hints.destructive(false)),
        Tool::read("engram_get", engrams::get),
        Tool::read("engram_recent", engrams::recent),
        Tool::read("engram_search", engrams::search),
        Tool::read("engram_backlinks", engrams::backlinks),
    ];
    tools.map(|tool| tool.with_hints(|hints| hints.open_world(true))).into()
});

/// The tools of one request.
#[derive(Clone)]
pub(super) struct ToolSet {
    tools: Vec<&'static Tool>,
    /// The token's scope, or `None` while the commit service cannot tell it.
    scope: Option<Scope>,
}

impl ToolSet {
    /// The default tools, and the sets that `extra` names, separated by commas.
    pub(super) fn new(gateway: &Gateway, extra: &str, scope: Option<Scope>) -> Result<Self> {
        Self::with_board(gateway.engram.is_some(), extra, scope)
    }

    /// As [`Self::new`], where there is no gateway to ask whether it has a board.
    pub(super) fn with_board(has_board: bool, extra: &str, scope: Option<Scope>) -> Result<Self> {
        let extra: Vec<_> = extra.split(',').map(str::trim).filter(|set| !set.is_empty()).collect();
        if extra.iter().any(|set| !["default", "database", "engrams"].contains(set)) {
            return Err(Error::invalid_field(
                "tools",
                "must be a list of `database` and `engrams`",
            ));
        }
        if extra.contains(&"engrams") && !has_board {
            return Err(Error::invalid_field(
                "tools",
                "cannot include `engrams`: this server has no board",
            ));
        }
        let mut tools: Vec<_> = DEFAULT.iter().collect();
        tools.extend(DATABASE.iter().filter(|_| extra.contains(&"database")));
        tools.extend(ENGRAMS.iter().filter(|_| extra.contains(&"engrams")));
        Ok(Self { tools, scope })
    }

    /// What to show. Clients keep the list, so this fails rather than guess the scope.
    pub(super) fn list(&self) -> Result<Vec<rmcp::model::Tool>> {
        let may_write = self.may_write()?;
        let shown = self.tools.iter().filter(|tool| may_write || tool.only_reads());
        Ok(shown.map(|tool| tool.definition.clone()).collect())
    }

    /// The tool `name`, if its set was asked for.
    pub(super) fn find(&self, name: &str) -> Option<&'static Tool> {
        self.tools.iter().copied().find(|tool| tool.name() == name)
    }

    /// Refuses a write tool to a token that may not write. The board would not check that itself.
    pub(super) fn permit(&self, tool: &Tool) -> Result<()> {
        if tool.only_reads() || self.may_write()? {
            return Ok(());
        }
        Err(Error::new(Reason::Forbidden, "this token may only read"))
    }

    fn may_write(&self) -> Result<bool> {
        Ok(self.scope.ok_or_else(|| Error::unavailable("the token's scope is unknown"))?
            >= Scope::Write)
    }
}
