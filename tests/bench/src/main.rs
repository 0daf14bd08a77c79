//! Measures Commonplace beside its baselines, in one run. docs/performance.md has the method.

mod conversations;
mod corpus;
mod engrams;
mod filters;
mod load;
mod loading;
mod meaning;
mod overload;
mod passages;
mod patterns;
mod peers;
mod pgbench;
mod ranking;
mod reads;
mod relevance;
mod report;
mod tantivy_baseline;
mod usage;
mod wide;
mod writes;

use std::{path::PathBuf, process::Command, time::Duration};

use anyhow::ensure;
use clap::{Parser, ValueEnum};
use commonplace_harness::{Builder, Cluster};

use crate::{corpus::Prose, load::Load, report::Report};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Commonplace beside its baselines, and prints a Markdown table
#[derive(Parser)]
struct Options {
    /// What to measure [default: everything]
    parts: Vec<Part>,
    /// A folder of Markdown whose paragraphs the concepts are made of [default: generated words]
    #[arg(long, value_name = "DIR")]
    prose: Option<PathBuf>,
    /// A folder with docs.jsonl, queries.jsonl and qrels.tsv; may be repeated
    #[arg(long, value_name = "DIR")]
    collection: Vec<PathBuf>,
    /// A folder of conversations, each with notes/ and questions.jsonl
    #[arg(long, value_name = "DIR")]
    conversations: Option<PathBuf>,
    /// A large folder of Markdown to import as it is
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The concepts of the usual tenant
    #[arg(long, default_value_t = 20_000)]
    concepts: usize,
    /// The concepts of the large tenant
    #[arg(long, default_value_t = 200_000)]
    large: usize,
    /// The sizes of the public board, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "1000000")]
    engrams: Vec<usize>,
    /// How long each load runs
    #[arg(long, default_value_t = 5)]
    seconds: u64,
    /// The program to measure [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Also draw the ratios as an SVG chart
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// One edit until search finds it, at three sizes of tenant
    Edit,
    /// Commits a second to one tenant
    Commits,
    /// Manifest, snapshot, get, search and context, beside nginx and Meilisearch
    Reads,
    /// grep beside ripgrep, and searches with filters beside those without
    Filters,
    /// Engram reads, writes, lists and each kind of search, beside Postgres alone
    Engrams,
    /// An import, and a cold replica's first search, beside COPY and tantivy
    Loading,
    /// The index alone, beside tantivy
    Ranking,
    /// nDCG@10 on each --collection
    Relevance,
    /// The evidence that `context` gives for the questions on --conversations
    Conversations,
    /// The speed of embedding beside ONNX Runtime, and what an import costs other work meanwhile
    Embedding,
    /// A hybrid search beside the bare embedding of its query, and the memory of vectors
    Hybrid,
    /// What `context` spends on a passage of --prose, beside search and get
    Passages,
    /// Every other route, call, tool and command, on a small and a large input
    Wide,
    /// Ten times the load that can be served, and reads beside a large import
    Overload,
    /// Appends to one long document: the size of history, the rate, and those who poll meanwhile
    Appends,
    /// The memory of slow readers and of dense documents
    Memory,
    /// A tenant's writes beside another's watchers
    Watchers,
    /// Reads while search replicas are restarted one after the other
    Restarts,
    /// Work that should not depend on a tenant's size or age
    Flat,
}

/// What every part needs.
struct Bench {
    options: Options,
    binary: PathBuf,
    prose: Prose,
    report: Report,
}

impl Bench {
    /// The services but `embed` as separate processes, on servers of their own.
    fn cluster(&self) -> Builder {
        Cluster::builder_of(&self.binary).own_postgres().env("COMMONPLACE_MEMORY_BUDGET", "8GiB")
    }

    /// A load of the usual length.
    fn load(&self, connections: usize) -> Load {
        Load { connections, duration: Duration::from_secs(self.options.seconds) }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // `cargo bench` starts in the package's folder; paths are meant from the workspace's.
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
    commonplace_runtime::install_crypto();
    let options = Options::parse();
    let binary = options.binary.clone().map_or_else(build_release, Ok)?.canonicalize()?;
    let prose = options.prose.as_deref().map_or_else(|| Ok(Prose::generated()), Prose::read)?;
    let bench = Bench { options, binary, prose, report: Report::default() };

    let chosen = &bench.options.parts;
    for part in Part::value_variants().iter().filter(|it| chosen.is_empty() || chosen.contains(it))
    {
        match part {
            Part::Edit => writes::edit(&bench).await?,
            Part::Commits => writes::commits(&bench).await?,
            Part::Reads => reads::reads(&bench).await?,
            Part::Filters => filters::measure(&bench).await?,
            Part::Engrams => engrams::engrams(&bench).await?,
            Part::Loading => loading::measure(&bench).await?,
            Part::Ranking => ranking::measure(&bench)?,
            Part::Relevance => relevance::measure(&bench).await?,
            Part::Conversations => conversations::measure(&bench).await?,
            Part::Embedding => meaning::embedding(&bench).await?,
            Part::Hybrid => meaning::hybrid(&bench).await?,
            Part::Wide => wide::measure(&bench).await?,
            Part::Overload => overload::measure(&bench).await?,
            Part::Appends => patterns::appends::measure(&bench).await?,
            Part::Memory => patterns::memory::measure(&bench).await?,
            Part::Watchers => patterns::watchers::measure(&bench).await?,
            Part::Restarts => patterns::restarts::measure(&bench).await?,
            Part::Flat => patterns::flat::measure(&bench).await?,
            Part::Passages => passages::measure(&bench).await?,
        }
    }
    print!("{}", bench.report.tables());
    if let Some(path) = &bench.options.chart {
        std::fs::write(path, bench.report.chart())?;
    }
    Ok(())
}

fn build_release() -> anyhow::Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    // These describe this package. Build scripts that watch them would run again at every turn.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let built = cargo.args(["build", "--release", "--locked"]).status()?;
    ensure!(built.success(), "the release build failed");
    Ok(commonplace_harness::binary())
}
