//! Commit events on NATS, and what search replicas ask each other there. None of it carries content, and all
//! of it may be lost: no answer depends on it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use async_nats::{Client, ConnectOptions, Event, HeaderMap, ServerAddr};
use commonplace_runtime::{
    connection_url::{self, ESCAPE_HINT, Url},
    metrics::METRICS,
};
use commonplace_store::Size;
use commonplace_types::{RevisionId, TenantName};
use futures_util::{FutureExt, Stream, StreamExt, future::ready};
use percent_encoding::percent_decode_str;
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;

const SUBJECT: &str = "commonplace.commits";
const REPLICAS_SUBJECT: &str = "commonplace.replicas";
/// How long a question waits for its first answer, which includes connecting, and for each further one.
const FIRST_ANSWER_WAIT: Duration = Duration::from_secs(1);
const NEXT_ANSWER_WAIT: Duration = Duration::from_millis(50);

/// Where NATS is.
#[derive(Clone, Debug, clap::Args)]
pub struct NatsOptions {
    /// NATS servers, comma-separated, as nats://[user:password@|token@]host:port, or tls://…
    #[arg(long, env = "COMMONPLACE_NATS_URL", value_name = "URL", hide_env_values = true)]
    pub nats_url: String,
    /// Trust this PEM authority for NATS, in place of the system's
    #[arg(long, env = "COMMONPLACE_NATS_CA", value_name = "FILE")]
    pub nats_ca: Option<PathBuf>,
    /// Log in to NATS with this credentials file
    #[arg(long, env = "COMMONPLACE_NATS_CREDENTIALS", value_name = "FILE")]
    pub nats_credentials: Option<PathBuf>,
}

/// Says that a tenant's head has moved.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct CommitEvent {
    pub tenant: TenantName,
    pub revision: RevisionId,
    pub size: Size,
    /// The trace of the commit, from the message's headers.
    #[serde(skip)]
    pub traceparent: Option<String>,
}

/// A connection to NATS that is made, and made again, in the background.
#[derive(Clone)]
pub struct Events(Client);

impl Events {
    /// Fails only on bad settings, not because NATS is away.
    pub async fn connect(options: &NatsOptions) -> anyhow::Result<Self> {
        check_urls(&options.nats_url)?;
        let servers: Result<Vec<ServerAddr>, _> =
            options.nats_url.split(',').map(|url| url.trim().parse()).collect();
        let servers = servers.ok().context("--nats-url is not a list of NATS URLs")?;

        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut nats = ConnectOptions::new().name("commonplace").retry_on_initial_connect();
        match (servers[0].username(), servers[0].password()) {
            (Some(user), Some(password)) => {
                nats = nats.user_and_password(decode(user), decode(password));
            }
            (Some(token), None) => nats = nats.token(decode(token)),
            (None, _) => {}
        }
        if let Some(path) = &options.nats_credentials {
            nats = nats.credentials_file(path).await.context("cannot read --nats-credentials")?;
        }
        if let Some(path) = &options.nats_ca {
            nats = nats.add_root_certificates(path.clone()).require_tls(true);
        }
        METRICS.set_dependency_up("nats", false);
        let nats = nats.event_callback(async |event| match event {
            Event::Connected => METRICS.set_dependency_up("nats", true),
            Event::Disconnected => {
                METRICS.set_dependency_up("nats", false);
                tracing::warn!("NATS is away: replicas catch up when they are read");
            }
            _ => {}
        });
        Ok(Self(nats.connect(servers).await.context("cannot use NATS")?))
    }

    /// Publishes without waiting. If the client's queue is full, the event is dropped.
    pub fn publish(&self, event: &CommitEvent) {
        let mut headers = HeaderMap::new();
        if let Some(traceparent) = &event.traceparent {
            headers.insert("traceparent", traceparent.as_str());
        }
        let subject = format!("{SUBJECT}.{}", event.tenant);
        let Ok(payload) = serde_json::to_vec(event) else { return };
        let publish = self.0.publish_with_headers(subject, headers, payload.into());
        tokio::task::unconstrained(publish).now_or_never();
    }

    /// Every tenant's events from now on.
    pub async fn subscribe(&self) -> anyhow::Result<impl Stream<Item = CommitEvent> + use<>> {
        let messages = self.0.subscribe(format!("{SUBJECT}.*")).await?;
        Ok(messages.filter_map(|message| {
            let header = message.headers.as_ref().and_then(|headers| headers.get("traceparent"));
            let event = serde_json::from_slice::<CommitEvent>(&message.payload).ok();
            let traceparent = header.map(ToString::to_string);
            ready(event.map(|event| CommitEvent { traceparent, ..event }))
        }))
    }

    /// What the replicas that [answer](Self::answer_replicas) have to say. It is nothing if NATS is away.
    pub(crate) async fn ask_replicas<T: DeserializeOwned>(&self) -> Vec<T> {
        let (inbox, mut answers) = (self.0.new_inbox(), Vec::new());
        let Ok(mut messages) = self.0.subscribe(inbox.clone()).await else { return answers };
        let _ = self.0.publish_with_reply(REPLICAS_SUBJECT, inbox, "".into()).await;
        let mut wait = FIRST_ANSWER_WAIT;
        // If no replica listens, the server says so with a status.
        while let Ok(Some(message)) = timeout(wait, messages.next()).await
            && message.status.is_none()
        {
            answers.extend(serde_json::from_slice(&message.payload).ok());
            wait = NEXT_ANSWER_WAIT;
        }
        answers
    }

    /// Gives `answer` to every replica that asks, from now on.
    pub(crate) async fn answer_replicas<T: Serialize>(&self, answer: impl Fn() -> T) {
        let Ok(mut questions) = self.0.subscribe(REPLICAS_SUBJECT).await else { return };
        while let Some(question) = questions.next().await {
            if let Some((inbox, payload)) = question.reply.zip(serde_json::to_vec(&answer()).ok()) {
                let _ = self.0.publish(inbox, payload.into()).await;
            }
        }
    }
}

/// Checks a comma-separated list of NATS servers, which share one login and one TLS setting.
fn check_urls(list: &str) -> anyhow::Result<()> {
    let mut first: Option<Url> = None;
    for text in list.split(',').map(str::trim) {
        let scheme = if text.contains("://") { "" } else { "nats://" };
        let url =
            connection_url::parse("--nats-url", &format!("{scheme}{text}"), &["nats", "tls"], &[])?;
        ensure!(
            url.has_host() && matches!(url.path(), "" | "/"),
            "--nats-url needs a host, and takes no path ({ESCAPE_HINT})"
        );
        let login = (url.username(), url.password());
        ensure!(
            !matches!(login, ("", Some(_))),
            "--nats-url has a password but no user: write user:password@host, or token@host"
        );
        let first = first.get_or_insert_with(|| url.clone());
        ensure!(url.scheme() == first.scheme(), "--nats-url mixes nats:// and tls://");
        ensure!(
            login == ("", None) || login == (first.username(), first.password()),
            "--nats-url has different logins, but the first server's is used for all"
        );
    }
    Ok(())
}
