//! A write that may or may not have landed, and how to repeat it safely.

use std::fmt;

use super::failure::Failure;

// The option of every command that writes. clap would show a doc comment as each command's help.
#[derive(clap::Args)]
pub(super) struct IdempotencyKey {
    /// Repeat a write that may have landed, under the key that its error gave
    #[arg(long, value_name = "KEY", value_parser = parse_key)]
    pub(super) idempotency_key: Option<String>,
}

fn parse_key(key: &str) -> Result<String, &'static str> {
    let fits = (1..=128).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic());
    fits.then(|| key.into()).ok_or("expected 1 to 128 ASCII characters, without spaces")
}

/// A write of which an attempt may have landed, and no later attempt could tell.
#[derive(Debug)]
pub(super) struct InDoubt {
    /// Why the last attempt failed.
    pub(super) failure: Failure,
    /// The options that make a repeat the same write. `None` for the imports of `up` and
    /// `--watch`, which look at what the server holds before they send anything.
    pub(super) repeat_with: Option<String>,
}

impl fmt::Display for InDoubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the write may or may not have landed. Its last attempt: {}",
            self.failure.cause()
        )?;
        match &self.repeat_with {
            Some(options) => write!(
                f,
                "\nTo make it land exactly once, repeat the command within 24 hours with {options}"
            ),
            None => Ok(()),
        }
    }
}

impl std::error::Error for InDoubt {}

/// Adds `option` to the advice of a write in doubt, so that its repeat has the same precondition.
pub(super) fn repeat_with(mut error: anyhow::Error, option: &str, value: &str) -> anyhow::Error {
    if let Some(InDoubt { repeat_with: Some(options), .. }) = error.downcast_mut() {
        *options += &format!(" {option} {value}");
    }
    error
}

/// The refusal of a command that has a key of the user's, but not its precondition.
pub(super) fn needs_precondition(option: &str) -> String {
    format!("with --idempotency-key, also pass {option}, so that a repeat is the same request")
}
