//! A write that may or may not have landed, and how to repeat it safely.

use anyhow::anyhow;
use commonplace_client::{Client, Error};

use crate::terminal::note;

// The option of every command that writes. clap would show a doc comment as each command's help.
#[derive(clap::Args)]
pub(super) struct IdempotencyKey {
    /// Repeat a write that may have landed, under the key that its error gave
    #[arg(long, value_name = "KEY", value_parser = parse_key)]
    idempotency_key: Option<String>,
}

fn parse_key(key: &str) -> Result<String, &'static str> {
    let fits = (1..=128).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic());
    fits.then(|| key.into()).ok_or("expected 1 to 128 ASCII characters, without spaces")
}

impl IdempotencyKey {
    /// Runs a command that makes one write, and tells the user how to repeat it if it is in doubt.
    pub(super) async fn write(
        self,
        client: &Client,
        command: impl AsyncFnOnce(&Client) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        // This is said at once, since the user may not wait for the last attempt.
        let mut client = client.on_doubt(|key| {
            note(format_args!(
                "note: the write may have landed; asking again with --idempotency-key {key}"
            ));
        });
        if let Some(key) = self.idempotency_key {
            client = client.with_idempotency_key(key);
        }
        command(&client).await.map_err(|error| with_repeat_advice(error, None))
    }
}

/// Whether the user gave a key, so that this command may be a repeat. It must then not look up its
/// own precondition: it would find what the first attempt left, and so send a different request.
pub(super) fn may_be_repeat(client: &Client) -> bool {
    client.idempotency_key().is_some()
}

/// If `error` is a write in doubt, adds the options that make a repeat the same write. `precondition`
/// is the option that pins what the command looked up, such as `--replaces HASH`.
pub(super) fn with_repeat_advice(
    error: anyhow::Error,
    precondition: Option<String>,
) -> anyhow::Error {
    let Some(Error::InDoubt { idempotency_key, .. }) = error.downcast_ref() else { return error };
    let precondition = precondition.map(|option| format!(" {option}")).unwrap_or_default();
    anyhow!(
        "{error}\nTo make it land exactly once, repeat the command within 24 hours with \
         --idempotency-key {idempotency_key}{precondition}"
    )
}

/// The refusal of a command that has a key of the user's, but not its precondition.
pub(super) fn needs_precondition(option: &str) -> String {
    format!("with --idempotency-key, also pass {option}, so that a repeat is the same request")
}
