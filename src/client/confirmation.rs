//! Asking before something is destroyed.

use std::{
    fs::File,
    io::{BufRead, BufReader, stdin},
};

use anyhow::{Context, ensure};

use super::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Confirmation {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Goes on only if the user agrees to `deed`, which cannot be undone.
    pub(crate) fn ask(&self, deed: &str) -> anyhow::Result<()> {
        if self.yes { Ok(()) } else { ask(deed, stdin().lock()) }
    }

    /// The same, for a command whose input has taken stdin.
    pub(super) fn ask_on_terminal(&self, deed: &str) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        let terminal = File::open("/dev/tty")
            .context("nothing was changed: there is no terminal to ask on, so pass --yes")?;
        ask(deed, BufReader::new(terminal))
    }
}

fn ask(deed: &str, mut answers: impl BufRead) -> anyhow::Result<()> {
    note(format_args!("This will {deed}, and cannot be undone. Go on? [y/N]"));
    let mut answer = String::new();
    answers.read_line(&mut answer)?;
    let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(agreed, "nothing was changed: answer yes, or pass --yes");
    Ok(())
}
