//! The commands that need only a gateway's URL and a token. They reach it through `commonplace_client`.

mod changes;
mod concepts;
mod connection;
mod doubt;
mod engram;
mod export;
mod failure;
mod feed;
mod filter;
mod grep;
mod history;
mod import;
pub(crate) mod mcp;
mod options;
mod past;
mod receipt;
mod remember;
mod run;
mod search;
mod source;

use commonplace_client::Client;

use self::{connection::ConnectionOptions, doubt::IdempotencyKey, run::Run};
pub(crate) use self::{failure::explain, import::import_folder};
use crate::terminal::unless_pipe_closed;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(mut_arg("idempotency_key", |key| key.conflicts_with("watch")))]
    Import(Connected<Writing<import::Import>>),
    Export(Connected<export::Export>),
    Manifest(Connected<concepts::Manifest>),
    Snapshot(Connected<concepts::Snapshot>),
    Search(Connected<search::Search>),
    Context(Connected<search::Context>),
    Grep(Connected<grep::Grep>),
    Get(Connected<concepts::Get>),
    Outline(Connected<concepts::Outline>),
    List(Connected<source::List>),
    Read(Connected<source::Read>),
    Diagnostics(Connected<source::Diagnostics>),
    Remember(Connected<Writing<remember::Remember>>),
    Write(Connected<Writing<changes::Write>>),
    Edit(Connected<Writing<changes::Edit>>),
    Move(Connected<Writing<changes::Move>>),
    Delete(Connected<Writing<changes::Delete>>),
    Transact(Connected<Writing<changes::Transact>>),
    History(Connected<history::History>),
    Diff(Connected<history::Diff>),
    Revert(Connected<Writing<past::Revert>>),
    Restore(Connected<Writing<past::Restore>>),
    Watch(Connected<feed::Watch>),
    Redact(Connected<Writing<past::Redact>>),
    Engram(Connected<engram::Engram>),
}

// A command's own options, followed by those of the connection.
#[derive(clap::Args)]
pub(crate) struct Connected<C: clap::Args + Run> {
    #[command(flatten)]
    command: C,
    #[command(flatten)]
    connection: ConnectionOptions,
}

// The options of a command that writes, followed by the key that makes its repeat safe.
#[derive(clap::Args)]
pub(crate) struct Writing<C: clap::Args + Run> {
    #[command(flatten)]
    command: C,
    #[command(flatten)]
    key: IdempotencyKey,
}

impl<C: clap::Args + Run> Run for Writing<C> {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        self.key.write(client, async |client| self.command.run(client).await).await
    }
}

impl<C: clap::Args + Run> Connected<C> {
    async fn run(self) -> anyhow::Result<()> {
        let Self { command, connection } = self;
        let client =
            if C::IS_PUBLIC { connection.connect_anonymously()? } else { connection.connect()? };
        command.run(&client).await.or_else(unless_pipe_closed)
    }
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Import(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Manifest(command) => command.run().await,
            Self::Snapshot(command) => command.run().await,
            Self::Search(command) => command.run().await,
            Self::Context(command) => command.run().await,
            Self::Grep(command) => command.run().await,
            Self::Get(command) => command.run().await,
            Self::Outline(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Read(command) => command.run().await,
            Self::Diagnostics(command) => command.run().await,
            Self::Remember(command) => command.run().await,
            Self::Write(command) => command.run().await,
            Self::Edit(command) => command.run().await,
            Self::Move(command) => command.run().await,
            Self::Delete(command) => command.run().await,
            Self::Transact(command) => command.run().await,
            Self::History(command) => command.run().await,
            Self::Diff(command) => command.run().await,
            Self::Revert(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Watch(command) => command.run().await,
            Self::Redact(command) => {
                command.connection.ensure_tenant_is_typed()?;
                command.run().await
            }
            Self::Engram(command) => command.run().await,
        }
    }
}
