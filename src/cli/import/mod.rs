//! Committing a folder as one revision: `import`.
//!
//! The folder is walked and compared with its base, the hashes that its source last imported. What
//! differs is streamed to the server, which keeps the base and alone decides what is written.

mod base;
mod conflicts;
mod embedding;
mod folder;
mod git;
mod ignored;
mod layout;
mod placeholder;
mod plan;
mod renames;
mod report;
mod source;
mod upload;
mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base::Base;
use commonplace_client::Client;
use folder::Folder;
use layout::{Layout, PriorImport};
use plan::{Plan, Policy};
use report::Report;
use source::{parse_source, source_of};
use tokio::task::spawn_blocking;
use upload::{Upload, UploadOptions};

use super::{options::parse_bundle, run::Run};

/// Commit a folder of Markdown as one revision
///
/// A folder that holds Markdown files itself is one bundle, named after it; any other is a folder
/// of bundles. Dot-folders, whatever git ignores and links that lead out are skipped. Only what
/// changed since this copy of the folder was last imported is sent, and an edit made through the
/// API or from another copy is never overwritten without --force or --reset.
///
/// A file that cannot be read is named, the others are committed, and the exit status is 1.
#[derive(Default, clap::Args)]
pub(crate) struct Import {
    /// The folder
    dir: PathBuf,
    /// Take the folder as one bundle of this name
    #[arg(long, value_name = "NAME", value_parser = parse_bundle, conflicts_with = "bundles")]
    bundle: Option<String>,
    /// Take each folder inside it as a bundle
    #[arg(long)]
    bundles: bool,
    /// Continue from the last import of this name, whichever copy of the folder made it, as fresh
    /// checkouts in CI must. Give each folder its own name
    #[arg(long, value_name = "NAME", value_parser = parse_source)]
    source: Option<String>,
    /// Delete what this source imported if its file is gone, unless it has changed since
    #[arg(long)]
    prune: bool,
    /// Keep running, and import again whenever a file changes
    #[arg(long)]
    watch: bool,
    /// Wait until it can be found by meaning too, and show the progress
    #[arg(long, conflicts_with = "watch")]
    wait: bool,
    #[command(flatten)]
    upload_options: UploadOptions,
}

/// Imports a folder as `commonplace import FOLDER` does. An error may mean that only some files
/// were refused.
pub(crate) async fn import_folder(client: &Client, folder: &Path) -> anyhow::Result<()> {
    Import { dir: folder.into(), ..Import::default() }.run(client).await
}

impl Run for Import {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        if self.watch {
            // Each round looks at what the server holds, so no write in doubt needs repeating by hand.
            return watch::run(Importer::new(&client.on_doubt(|_| {}), &self)?).await;
        }
        let mut importer = Importer::new(client, &self)?;
        let plan = importer.plan().await?;
        ensure!(
            plan.files + plan.left_out.len() > 0 || plan.prunes(),
            "{} holds no .md file or other Markdown, outside dot-folders and what git ignores.\n\
             To delete what was imported from it, pass --prune and --bundle NAME.",
            importer.root.display()
        );
        let report = importer.commit(plan).await?;
        let printed = report.print();
        let embedded = if self.wait { embedding::wait(client).await } else { Ok(()) };
        report.ensure_complete().and(printed).and(embedded)
    }
}

/// A folder on its way to a server, once or repeatedly.
struct Importer<'a> {
    client: &'a Client,
    options: &'a Import,
    root: PathBuf,
    /// The folder's name as the user knows it, even if that is a link's.
    name: String,
    /// Once known, it holds however the folder's shape changes.
    layout: Option<Layout>,
    /// It holds even if the folder is replaced during a watch, as when a site is built anew.
    source: String,
}

impl<'a> Importer<'a> {
    fn new(client: &'a Client, options: &'a Import) -> anyhow::Result<Self> {
        let dir = &options.dir;
        let root = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        ensure!(
            root.is_dir(),
            "{} is not a folder: `commonplace write BUNDLE/PATH.md FILE` stores one file",
            dir.display()
        );
        let name =
            dir.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy().into();
        let layout = options.bundle.clone().map(Layout::Bundle);
        let layout = layout.or(options.bundles.then_some(Layout::Bundles));
        let source = options.source.clone().map_or_else(|| source_of(&root), Ok);
        let source = source.with_context(|| format!("cannot read {}", dir.display()))?;
        Ok(Self { client, options, root, name, layout, source })
    }

    async fn plan(&mut self) -> anyhow::Result<Plan> {
        let root = self.root.clone();
        let walk = spawn_blocking(move || Folder::walk(&root));
        let base = Base::of_source(self.client, &self.source).await?;
        // A copy without a base may still hold what another copy imported under other names.
        let is_first_import = self.layout.is_none() && base.hashes.is_empty();
        let stored = if is_first_import { Some(Base::of_tenant(self.client).await?) } else { None };
        let folder = walk.await??;

        let (layout, name, policy) = (self.layout.clone(), self.name.clone(), self.policy(&folder));
        let plan = spawn_blocking(move || {
            let is_from_folder = stored.is_none() && policy.owns_every_bundle;
            let prior = PriorImport { documents: stored.as_ref().unwrap_or(&base), is_from_folder };
            let layout = layout.map_or_else(|| Layout::infer(&folder, &name, prior), Ok)?;
            anyhow::Ok(Plan::make(folder, layout, &base, policy))
        });
        let plan = plan.await??;
        if plan.files > 0 {
            self.layout = Some(plan.layout.clone());
        }
        Ok(plan)
    }

    fn policy(&self, folder: &Folder) -> Policy {
        let Import { bundle, bundles, prune, watch, upload_options, .. } = self.options;
        // A folder without any Markdown is more likely unmounted or half built than meant.
        let is_empty = folder.files.is_empty();
        let may_be_empty = !watch && (bundle.is_some() || *bundles);
        Policy {
            send_all: upload_options.reset,
            prune: *prune && (!is_empty || may_be_empty),
            owns_every_bundle: !is_empty && self.source != source::DEFAULT,
        }
    }

    async fn commit(&self, plan: Plan) -> anyhow::Result<Report> {
        let mut report = Report::new(&self.root, &plan, self.options.prune);
        if plan.changed.is_empty() && !plan.prunes() {
            return Ok(report);
        }
        let upload = Upload::new(self.root.clone(), plan);
        let outcome = upload.send(self.client, &self.source, &self.options.upload_options).await?;
        report.finish(&upload, outcome);
        Ok(report)
    }
}
