//! The `commonplace` program: its services, its clients and its administration.
//!
//! The commands in `cli` talk to a gateway, and those in `admin` to Postgres. `serve` runs one service,
//! and `up` runs the whole system.

mod admin;
mod cli;
mod confirmation;
mod environment;
mod serve;
mod settings;
mod terminal;
mod text;
mod up;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use crate::{
    admin::{migrate, moderate, tenant, token, verify},
    cli::mcp,
    terminal::{note, unless_pipe_closed},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Memory for AI agents: versioned Markdown knowledge and a public board of engrams
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Start with `commonplace up FOLDER`. \
    Options are also read from COMMONPLACE_<NAME> in the environment, \
    except those that confirm, widen or aim a change, such as --yes and --force.")]
struct Program {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the whole system on this machine, with private Postgres, Redis and NATS
    Up(Box<up::Options>),
    /// Say whether the server on this machine is running; exit with 3 if it is not
    Status(up::DataOption),
    /// Stop the server on this machine
    Down(up::DataOption),
    #[command(flatten)]
    Client(Box<cli::Command>),
    /// Serve MCP on stdio, for an agent's client to start; it starts the local server if need be
    Mcp(mcp::Options),
    /// Run one service
    #[command(subcommand)]
    Serve(serve::Service),
    /// Create or update the database's tables
    Migrate(migrate::Options),
    /// Remove, restore or erase an engram, straight on the database
    Moderate(moderate::Options),
    /// Create, list, revoke or import tokens, straight on the database
    #[command(subcommand)]
    Token(token::Command),
    /// List, delete or prune tenants, straight on the database
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Check stored hashes, the chain of revisions, and each head against a cold compile
    Verify(verify::Options),
}

fn main() -> ExitCode {
    let matches = environment::parse(Program::command());
    let Program { command } =
        Program::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    commonplace_runtime::install_crypto();
    match run(command, &matches) {
        Ok(code) => code,
        Err(error) => {
            note(format_args!("error: {}", cli::explain(&error)));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Up(options) => block_on(up::run(*options, matches.subcommand_matches("up"))),
        Command::Status(options) => return up::status::run(&options),
        Command::Down(options) => up::down::run(&options),
        Command::Client(command) => block_on(command.run()),
        Command::Mcp(options) => block_on(mcp::run(options)),
        Command::Serve(service) => serve::run(service),
        Command::Migrate(options) => block_on(migrate::run(options)),
        Command::Moderate(options) => block_on(moderate::run(options)),
        Command::Token(command) => block_on(command.run()).or_else(unless_pipe_closed),
        Command::Tenant(command) => block_on(command.run()).or_else(unless_pipe_closed),
        Command::Verify(options) => block_on(verify::run(options)),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Runs a command other than a service, which builds a runtime of its own.
fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A read of stdin cannot be cancelled, and would keep the process from ending.
    runtime.shutdown_background();
    outcome
}
