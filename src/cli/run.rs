//! What every command of the client is.

use commonplace_client::Client;

/// What a command does once it is connected.
pub(crate) trait Run {
    /// Whether it uses only the public routes, and so sends no token.
    const IS_PUBLIC: bool = false;

    async fn run(self, client: &Client) -> anyhow::Result<()>;
}
