//! `commonplace up --detach`

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};

use super::{
    data::socket_client, launch::Launcher, logs::server_log, options::Options, recall,
    start_settings::StartSettings, welcome,
};
use crate::{cli::import_folder, settings::local_setting, terminal::note};

/// A first start may download three servers and a model.
const START_TIMEOUT: Duration = Duration::from_secs(1800);

pub(super) async fn run(options: &Options, dir: &Path, given: StartSettings) -> anyhow::Result<()> {
    let launcher = Launcher::new(dir)?;
    let (dir, settings) = (&launcher.dir, given.clone());
    let choose = move |dir: &Path| Ok(recall(dir, &settings)?.unwrap_or(settings));
    let mut launched = launcher.launch(choose).await?;
    let is_new = launched.is_new;
    let holder = launcher.await_ready(&mut launched, START_TIMEOUT, is_new).await?;

    // Even after a launch, an `up` in a terminal may have been the first to take the directory.
    let differing = given.differing_from(&StartSettings::remembered(dir)?.unwrap_or_default());
    ensure!(
        differing.is_empty(),
        "a server is already running with data in {}, and differs in {}: \
         stop it with `commonplace down`, then run this again",
        dir.display(),
        differing.join(", ")
    );
    if !is_new {
        note(format_args!("A server is already running, with data in {}", dir.display()));
    }
    if let Some(folder) = &options.folder {
        let token = local_setting(dir, "COMMONPLACE_TOKEN")?;
        let client = socket_client(holder.alias.as_ref().unwrap_or(dir), Some(&token))?;
        let imported = import_folder(&client, folder).await;
        imported.with_context(|| {
            format!("the server is running, but importing {} failed", folder.display())
        })?;
    }
    let log = holder.is_detached.then(|| server_log(dir));
    welcome::print_for_background(&local_setting(dir, "COMMONPLACE_URL")?, dir, log.as_deref());
    Ok(())
}
