//! Asking before something is destroyed.

use std::{
    fs::File,
    io::{BufRead, BufReader, stdin},
};

use anyhow::{Context, ensure};

use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Confirmation {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Goes on only if the user agrees to `action`, which cannot be undone.
    pub(crate) fn ask(&self, action: &str) -> anyhow::Result<()> {
        if self.yes { Ok(()) } else { ask(action, stdin().lock()) }
    }

    /// The same, for a command whose input has taken stdin.
    pub(crate) fn ask_on_terminal(&self, action: &str) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        let terminal = File::open("/dev/tty")
            .context("nothing was changed: there is no terminal to ask on, so pass --yes")?;
        ask(action, BufReader::new(terminal))
    }
}

fn ask(action: &str, mut answers: impl BufRead) -> anyhow::Result<()> {
    note(format_args!("This will {action}, and cannot be undone. Go on? [y/N]"));
    let mut answer = String::new();
    answers.read_line(&mut answer)?;
    let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(agreed, "nothing was changed: answer yes, or pass --yes");
    Ok(())
}
