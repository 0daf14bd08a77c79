//! Importing again whenever the folder changes.
//!
//! Events only say when to look. Each round compares the whole folder, so it does not matter how
//! an editor saves, or whether events were dropped.

use std::{
    collections::HashSet,
    ffi::OsStr,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Context;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{
    Importer,
    conflicts::Conflicts,
    folder::{is_dotted, is_markdown},
    placeholder,
    report::Report,
};
use crate::{
    cli::failure::{explain, is_outage, refusal},
    terminal::note,
};

/// A burst of changes, such as a checkout, is over after this much quiet.
const DEBOUNCE: Duration = Duration::from_millis(200);
const MAX_BURST: Duration = Duration::from_secs(3);
/// How long a file must stay away to be pruned. Some editors save by moving it aside.
const PRUNE_DELAY: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// While a conflict stands, a pause is this many times as long as a round, which may send much.
const CONFLICT_BACKOFF_FACTOR: u32 = 10;

pub(super) async fn run(mut importer: Importer<'_>) -> anyhow::Result<()> {
    // Watching starts first, so that no change falls between it and the first round.
    let mut changes = Changes::watch(&importer.root)?;
    let mut last = round(&mut importer).await?;
    last.print()?;
    note("Watching for changes; Ctrl-C stops.");
    let (mut complaint, mut retry) = (String::new(), None);
    loop {
        match retry.take() {
            Some(pause) => _ = timeout(pause, changes.wait()).await,
            None => changes.wait().await,
        }
        let began = Instant::now();
        let error = match changes.renew(&importer.root) {
            Err(error) => error,
            Ok(()) => match round(&mut importer).await {
                Err(error) => error,
                Ok(report) => {
                    report.print_since(&last)?;
                    (last, complaint) = (report, String::new());
                    continue;
                }
            },
        };
        if refusal(&error, 401).is_some() {
            return Err(error);
        }
        if complaint != explain(&error) {
            complaint = explain(&error);
            note(format_args!("error: {complaint}\nStill watching."));
        }
        if is_outage(&error) || !importer.root.is_dir() {
            retry = Some(RETRY_PAUSE);
        } else if error.is::<Conflicts>() {
            // A conflict may be resolved on the server, which causes no file event.
            retry = Some(RETRY_PAUSE.max(began.elapsed() * CONFLICT_BACKOFF_FACTOR));
        }
    }
}

async fn round(importer: &mut Importer<'_>) -> anyhow::Result<Report> {
    let mut plan = importer.plan().await?;
    if plan.prunes() {
        let gone_before: HashSet<_> = plan.gone.into_iter().map(|it| it.address).collect();
        sleep(PRUNE_DELAY).await;
        plan = importer.plan().await?;
        for gone in &mut plan.gone {
            gone.should_prune &= gone_before.contains(&gone.address);
        }
    }
    importer.commit(plan).await
}

/// The signal that something under a folder may have changed.
struct Changes {
    signal: Arc<Notify>,
    /// Set when the folder itself was moved or removed, which ends the watch on it.
    is_stale: Arc<AtomicBool>,
    _watcher: RecommendedWatcher,
}

impl Changes {
    fn watch(root: &Path) -> anyhow::Result<Self> {
        let (signal, is_stale) = (Arc::new(Notify::new()), Arc::new(AtomicBool::new(false)));
        let handler = {
            let (signal, is_stale, root) = (signal.clone(), is_stale.clone(), root.to_owned());
            move |event: notify::Result<Event>| {
                // An error or an overflow names no path, and may hide any change.
                let paths = event.map(|event| event.paths).unwrap_or_default();
                is_stale.fetch_or(paths.contains(&root), Ordering::Relaxed);
                if paths.is_empty() || paths.iter().any(|path| matters(&root, path)) {
                    signal.notify_one();
                }
            }
        };
        let config =
            Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        let watching = watcher.watch(root, RecursiveMode::Recursive);
        watching.with_context(|| format!("cannot watch {}", root.display()))?;
        Ok(Self { signal, is_stale, _watcher: watcher })
    }

    /// Waits for a change, and for the burst that it may have begun to end.
    async fn wait(&self) {
        self.signal.notified().await;
        let burst = async { while timeout(DEBOUNCE, self.signal.notified()).await.is_ok() {} };
        let _ = timeout(MAX_BURST, burst).await;
    }

    /// Watches the folder that has taken the old one's place, as after a site is built anew.
    fn renew(&mut self, root: &Path) -> anyhow::Result<()> {
        if self.is_stale.load(Ordering::Relaxed) {
            *self = Self::watch(root)?;
        }
        Ok(())
    }
}

fn matters(root: &Path, path: &Path) -> bool {
    let relative = path.strip_prefix(root).unwrap_or(path);
    let (Some(folder), Some(name)) = (relative.parent(), relative.file_name()) else { return true };
    let name = name.to_str().and_then(placeholder::real_name).map_or(name, OsStr::new);
    // A path that is not a file may be a folder, or a deleted one, with Markdown in it.
    !folder.iter().any(is_dotted)
        && (is_markdown(name) || name == ".gitignore" || !(is_dotted(name) || path.is_file()))
}
