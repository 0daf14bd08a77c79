//! Committing a folder as one revision: `import`.
//!
//! The folder is walked, compared with the hashes of its last import, and what differs is streamed
//! to the server. The server alone decides what is written, so no state is kept here.

mod folder;
mod ignored;
mod layout;
mod plan;
mod report;
mod upload;
mod watch;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use folder::Folder;
use layout::Layout;
use plan::{Plan, fetch_imported};
use report::Report;
use tokio::task::spawn_blocking;
use upload::{Terms, Upload};

use super::{
    Run,
    api::{self, Api},
    connection::{Connection, Gateway},
    options::parse_bundle,
};

/// Commit a folder of Markdown as one revision
///
/// A folder that holds .md files itself is one bundle, named after it; any other is a folder of
/// bundles. Dot-folders, whatever .gitignore excludes and links that lead out are skipped. Only
/// what changed since the last import is sent, and an edit made through the API is never
/// overwritten without --force or --reset.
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
    /// Delete imported documents whose files are gone, unless they have changed since
    #[arg(long)]
    prune: bool,
    /// Keep running, and import again whenever a file changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    terms: Terms,
}

/// Imports a folder as `commonplace import FOLDER` does. An error may mean that only some files
/// were refused.
pub(crate) async fn import_folder(url: &str, token: &str, folder: &Path) -> anyhow::Result<()> {
    let gateway = Gateway::parse(url)?;
    let api = Api::new(Connection { gateway, token: Some(token.into()), tenant: None })?;
    Import { dir: folder.into(), ..Import::default() }.run(&api).await
}

impl Run for Import {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let mut importer = Importer::new(api, &self)?;
        if self.watch {
            return watch::run(importer).await;
        }
        let plan = importer.plan().await?;
        ensure!(
            plan.files + plan.left_out.len() > 0 || self.prune && !plan.gone.is_empty(),
            "{} holds no .md file, outside dot-folders and what .gitignore excludes.\n\
             To delete what was imported from it, pass --prune and --bundle NAME.",
            importer.root.display()
        );
        let report = importer.commit(plan).await?;
        let printed = report.print();
        report.ensure_complete().and(printed)
    }
}

/// A folder on its way to a server, once or repeatedly.
struct Importer<'a> {
    api: &'a Api,
    options: &'a Import,
    root: PathBuf,
    /// The folder's name as the user knows it, even if that is a link's.
    name: String,
    /// Once known, it holds however the folder's shape changes.
    layout: Option<Layout>,
    /// Every bundle that the folder has been seen to hold.
    bundles: BTreeSet<String>,
}

impl<'a> Importer<'a> {
    fn new(api: &'a Api, options: &'a Import) -> anyhow::Result<Self> {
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
        Ok(Self { api, options, root, name, layout, bundles: BTreeSet::new() })
    }

    async fn plan(&mut self) -> anyhow::Result<Plan> {
        let root = self.root.clone();
        let walk = spawn_blocking(move || Folder::walk(&root));
        let imported = fetch_imported(self.api).await?;
        let folder = walk.await??;

        let (layout, name, bundles) =
            (self.layout.clone(), self.name.clone(), self.bundles.clone());
        let send_all = self.options.terms.reset;
        let plan = spawn_blocking(move || {
            let layout = layout.map_or_else(|| Layout::infer(&folder, &name, &imported), Ok)?;
            anyhow::Ok(Plan::make(folder, layout, &imported, &bundles, send_all))
        });
        let plan = plan.await??;
        if plan.files > 0 {
            self.layout = Some(plan.layout.clone());
            self.bundles.clone_from(&plan.bundles);
        }
        Ok(plan)
    }

    async fn commit(&self, mut plan: Plan) -> anyhow::Result<Report> {
        let mut report = Report::new(&self.root, &plan, self.options.prune);
        if !self.options.prune {
            plan.gone.clear();
        }
        if plan.changed.is_empty() && plan.gone.is_empty() {
            return Ok(report);
        }
        let upload = Upload::new(self.root.clone(), plan);
        let response = upload.send(self.api, &self.options.terms).await?;
        report.finish(&upload, api::json(response).await?);
        Ok(report)
    }
}
