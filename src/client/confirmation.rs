//! Asking before something is destroyed.

use std::io::stdin;

use anyhow::ensure;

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
        if self.yes {
            return Ok(());
        }
        note(format_args!("This will {deed}, and cannot be undone. Go on? [y/N]"));
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(agreed, "nothing was changed: answer yes, or pass --yes");
        Ok(())
    }
}
