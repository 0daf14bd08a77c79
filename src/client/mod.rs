//! The commands that need only a gateway's URL and a token.

mod api;
mod changes;
mod concepts;
mod confirmation;
mod connection;
mod doubt;
mod engram;
mod export;
mod failure;
mod feed;
mod history;
mod import;
mod lines;
mod options;
mod past;
mod receipt;
mod search;
mod source;
mod terminal;
mod text;

use api::Api;
pub(crate) use confirmation::Confirmation;
pub(crate) use connection::{ConnectionOptions, chosen_url, default_data_dir, local_setting};
use doubt::IdempotencyKey;
pub(crate) use import::import_folder;
pub(crate) use terminal::{counted, note, print_line, progress, unless_pipe_closed};
pub(crate) use text::read_input;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(mut_arg("idempotency_key", |key| key.conflicts_with("watch")))]
    Import(Connected<Writing<import::Import>>),
    Export(Connected<export::Export>),
    Manifest(Connected<concepts::Manifest>),
    Snapshot(Connected<concepts::Snapshot>),
    Search(Connected<search::Search>),
    Context(Connected<search::Context>),
    Get(Connected<concepts::Get>),
    Outline(Connected<concepts::Outline>),
    List(Connected<source::List>),
    Read(Connected<source::Read>),
    Diagnostics(Connected<source::Diagnostics>),
    Write(Connected<Writing<changes::Write>>),
    Edit(Connected<Writing<changes::Edit>>),
    Move(Connected<Writing<changes::Move>>),
    Delete(Connected<Writing<changes::Delete>>),
    Transact(Connected<Writing<changes::Transact>>),
    History(Connected<history::History>),
    Diff(Connected<history::Diff>),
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
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        api.key_next_write(self.key);
        self.command.run(api).await
    }
}

/// What a command does once it is connected.
pub(crate) trait Run {
    /// Whether it uses only the public routes, and so sends no token.
    const IS_PUBLIC: bool = false;

    async fn run(self, api: &Api) -> anyhow::Result<()>;
}

impl<C: clap::Args + Run> Connected<C> {
    async fn run(self) -> anyhow::Result<()> {
        let Self { command, connection } = self;
        let connection =
            if C::IS_PUBLIC { connection.resolve_anonymous()? } else { connection.resolve()? };
        command.run(&Api::new(connection)?).await.or_else(unless_pipe_closed)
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
            Self::Get(command) => command.run().await,
            Self::Outline(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Read(command) => command.run().await,
            Self::Diagnostics(command) => command.run().await,
            Self::Write(command) => command.run().await,
            Self::Edit(command) => command.run().await,
            Self::Move(command) => command.run().await,
            Self::Delete(command) => command.run().await,
            Self::Transact(command) => command.run().await,
            Self::History(command) => command.run().await,
            Self::Diff(command) => command.run().await,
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
