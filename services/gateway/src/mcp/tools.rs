//! Which tools a caller is offered. Their definitions are in `tools.json`; the default set is paid
//! for in every conversation, so its words are few.

use std::{collections::HashMap, sync::LazyLock};

use commonplace_proto::v1::Scope;
use commonplace_runtime::{Error, Reason, Result};
use rmcp::model::Tool;

use crate::gateway::Gateway;

static SETS: LazyLock<HashMap<String, Vec<Tool>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("tools.json")).expect("tools.json holds sets of tools")
});

/// The tools of one request.
#[derive(Clone)]
pub(super) struct ToolSet {
    tools: Vec<&'static Tool>,
    scope: Option<Scope>,
}

impl ToolSet {
    /// The default tools and the sets named in `extra`, for a token of `scope`, if that is known.
    pub(super) fn new(gateway: &Gateway, extra: &str, scope: Option<Scope>) -> Result<Self> {
        let extra: Vec<_> = extra.split(',').map(str::trim).filter(|set| !set.is_empty()).collect();
        if extra.iter().any(|set| !SETS.contains_key(*set)) {
            return Err(Error::invalid("tools must be a list of `database` and `engrams`"));
        }
        if extra.contains(&"engrams") && gateway.engram.is_none() {
            return Err(Error::invalid("tools cannot include `engrams`: this server has no board"));
        }
        let sets = ["default", "database", "engrams"].into_iter();
        let sets = sets.filter(|set| *set == "default" || extra.contains(set));
        Ok(Self { tools: sets.flat_map(|set| &SETS[set]).collect(), scope })
    }

    /// What to show. Clients keep the list, so it is never a guess.
    pub(super) fn list(&self) -> Result<Vec<Tool>> {
        let scope = self.scope.ok_or_else(|| Error::unavailable("the token's scope is unknown"))?;
        let shown = self.tools.iter().filter(|tool| scope >= Scope::Write || only_reads(tool));
        Ok(shown.map(|&tool| tool.clone()).collect())
    }

    /// The tool `name`, if it was asked for.
    pub(super) fn find(&self, name: &str) -> Option<&'static Tool> {
        self.tools.iter().copied().find(|tool| tool.name == name)
    }

    /// Refuses a write tool to a token that may not write, also where no service would check it.
    pub(super) fn permit(&self, tool: &Tool) -> Result<()> {
        match self.scope {
            _ if only_reads(tool) => Ok(()),
            Some(scope) if scope >= Scope::Write => Ok(()),
            Some(_) => Err(Error::new(Reason::Forbidden, "this token may only read")),
            None => Err(Error::unavailable("the token's scope is unknown")),
        }
    }
}

pub(super) fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
}
