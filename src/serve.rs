//! `commonplace serve`

use std::{thread, time::Duration};

use commonplace_runtime::ProcessOptions;

#[derive(clap::Subcommand)]
pub(crate) enum Service {
    /// HTTP and MCP in front of the services
    Gateway(Box<Process<commonplace_gateway::Options>>),
    /// Transactions, source, history and tokens, over gRPC
    Commit(Box<Process<commonplace_commit::Options>>),
    /// Manifest, get, search and context, over gRPC
    Search(Box<Process<commonplace_search::Options>>),
    /// The vectors of questions and passages, for search by meaning, over gRPC
    Embed(Box<Process<commonplace_embed::Options>>),
    /// The public board of engrams, over gRPC
    Engram(Box<Process<commonplace_engram::Options>>),
}

/// A service's own settings, and those that every service has.
#[derive(clap::Args)]
pub(crate) struct Process<O: clap::Args> {
    #[command(flatten)]
    service: O,
    #[command(flatten)]
    process: ProcessOptions,
}

impl<O: clap::Args> Process<O> {
    fn run(
        self,
        name: &'static str,
        serve: impl AsyncFnOnce(O, commonplace_runtime::Shutdown) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.process.run(name, async |shutdown| serve(self.service, shutdown).await)
    }
}

pub(crate) fn run(service: Service) -> anyhow::Result<()> {
    thread::spawn(return_freed_memory);
    match service {
        Service::Gateway(it) => it.run("gateway", commonplace_gateway::serve),
        Service::Commit(it) => it.run("commit", commonplace_commit::serve),
        Service::Search(it) => it.run("search", commonplace_search::serve),
        Service::Embed(it) => it.run("embed", commonplace_embed::serve),
        Service::Engram(it) => it.run("engram", commonplace_engram::serve),
    }
}

/// The allocator gives memory back only while it is being used, so a process that has gone quiet
/// would keep what its last import or eviction freed.
fn return_freed_memory() {
    loop {
        thread::sleep(Duration::from_secs(1));
        mimalloc::collect(true);
    }
}
