//! The settings of the public board.

use std::str::FromStr;

use http::Uri;

/// Whether there is a board, and how it is reached.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Engrams")]
pub struct BoardOptions {
    /// Serve the public board, or only private knowledge
    #[arg(long, env = "COMMONPLACE_ENGRAMS", value_name = "on|off", default_value = "on")]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    pub engrams: bool,
    /// The engram service's shared secret; it also hides addresses from Redis
    #[arg(long, env = "COMMONPLACE_ENGRAM_KEY", value_name = "SECRET", hide_env_values = true)]
    pub engram_key: Option<String>,
    /// The origin that browsers see, and the only one that may write [default: the request's host]
    #[arg(long, env = "COMMONPLACE_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Origin>,
    /// The most bytes in the JSON body of a write
    #[arg(long, env = "COMMONPLACE_ENGRAM_MAX_BODY", value_name = "BYTES")]
    #[arg(default_value_t = 32 << 10, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    pub engram_max_body: u32,
}

/// A scheme, host and port, spelled as a browser would.
#[derive(Clone, PartialEq)]
pub struct Origin(String);

impl Origin {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a URL without a path, such as https://memory.example.org";
        let uri: Uri = text.to_ascii_lowercase().parse().map_err(|_| EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(host), "/") =
            (uri.scheme_str(), uri.host(), uri.path())
        else {
            return Err(EXPECTED);
        };
        Ok(Self(match (scheme, uri.port_u16()) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        }))
    }
}
