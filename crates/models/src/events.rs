//! Commit events on NATS. They carry no content and may be lost: nothing rests on them to be right.

use anyhow::Context;
use async_nats::{Client, ConnectOptions, Event, HeaderMap, ServerAddr};
use commonplace_proto::is_tenant_name;
use commonplace_runtime::{Call, metrics::METRICS};
use futures_util::{FutureExt, Stream, StreamExt, future::ready};
use percent_encoding::percent_decode_str;

use crate::{ModelOptions, RevisionId, Size};

const SUBJECT: &str = "commonplace.commits";

/// Says that a tenant's head has moved.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct CommitEvent {
    pub tenant: String,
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
    pub async fn connect(options: &ModelOptions) -> anyhow::Result<Self> {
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
        METRICS.saw("nats", false);
        let nats = nats.event_callback(async |event| match event {
            Event::Connected => METRICS.saw("nats", true),
            Event::Disconnected => {
                METRICS.saw("nats", false);
                tracing::warn!("NATS is away: replicas catch up when they are read");
            }
            _ => {}
        });
        Ok(Self(nats.connect(servers).await.context("cannot use NATS")?))
    }

    /// Publishes without waiting. If the client's queue is full, the event is dropped.
    pub fn announce(&self, announcement: &CommitEvent) {
        let mut headers = HeaderMap::new();
        if let Some(traceparent) = &announcement.traceparent {
            headers.insert("traceparent", traceparent.as_str());
        }
        let subject = format!("{SUBJECT}.{}", announcement.tenant);
        let Ok(payload) = serde_json::to_vec(announcement) else { return };
        let publish = self.0.publish_with_headers(subject, headers, payload.into());
        tokio::task::unconstrained(publish).now_or_never();
    }

    /// Every tenant's announcements from now on.
    pub async fn subscribe(&self) -> anyhow::Result<impl Stream<Item = CommitEvent> + use<>> {
        let messages = self.0.subscribe(format!("{SUBJECT}.*")).await?;
        Ok(messages.filter_map(|message| {
            let header = message.headers.as_ref().and_then(|headers| headers.get("traceparent"));
            let announcement = serde_json::from_slice::<CommitEvent>(&message.payload).ok();
            let announcement = announcement.filter(|event| is_tenant_name(&event.tenant));
            let traceparent = header.map(ToString::to_string);
            ready(announcement.map(|event| CommitEvent { traceparent, ..event }))
        }))
    }
}

impl CommitEvent {
    pub(crate) fn call(&self) -> Call {
        Call::begin(None, self.traceparent.as_deref())
    }
}
