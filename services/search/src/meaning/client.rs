//! Calls to the embed service.

use std::{sync::Arc, time::Duration};

use commonplace_passages::{ModelId, Vector};
use commonplace_proto::v1::{
    EmbedQueryRequest, embed_service_client::EmbedServiceClient, embed_service_server,
};
use commonplace_types::{Error, Result, Token};
use commonplace_upstream::{
    Affinity, Client, Connection, Connector, Effect, Pool, ServiceUrl, UpstreamTlsOptions, request,
};
use tokio::time::{sleep, timeout};

/// A read that has no vector after this long is answered by words.
const DEADLINE: Duration = Duration::from_secs(2);
/// How long a starting replica looks for the service, so that its first reads are not degraded.
const START_WAIT: Duration = Duration::from_millis(500);

/// How to reach the embed service.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Services")]
pub struct EmbedOptions {
    /// The embed service's replicas: http(s)://host:port, separated by commas [default: search by words only]
    #[arg(long, env = "COMMONPLACE_EMBED_URL", value_name = "URLS", value_delimiter = ',')]
    pub embed_url: Vec<ServiceUrl>,
    #[command(flatten)]
    pub tls: UpstreamTlsOptions,
}

/// A question as a model understands it.
pub(crate) struct QueryVector {
    pub(crate) model: ModelId,
    pub(crate) vector: Vector,
    /// The cosine that the model gives texts that have nothing to do with each other.
    pub(crate) unrelated_cosine: f32,
    /// From 0 to 1: how well the model knows the question's words.
    pub(crate) familiarity: f32,
}

/// The replicas of the embed service.
pub(crate) struct EmbedService(Arc<Pool<EmbedClient>>);

struct EmbedClient;

impl Client for EmbedClient {
    const NAME: &'static str = "embed";
    const SERVICE: &'static str = embed_service_server::SERVICE_NAME;
    type Settings = ();

    fn new(_: &Arc<Connection>, (): &()) -> Self {
        Self
    }
}

impl EmbedService {
    /// `None` if `options` name no service. One that they name need not be there yet.
    pub(crate) async fn find(options: &EmbedOptions) -> anyhow::Result<Option<Self>> {
        if options.embed_url.is_empty() {
            return Ok(None);
        }
        let connector = Connector::new(&options.tls, options.embed_url.iter())?;
        let service = Self(Pool::start(&connector, &options.embed_url, ()));
        let found = async {
            while !service.is_live() {
                sleep(Duration::from_millis(5)).await;
            }
        };
        let _ = timeout(START_WAIT, found).await;
        Ok(Some(service))
    }

    /// Whether any replica answered its last probe.
    pub(crate) fn is_live(&self) -> bool {
        self.0.is_live()
    }

    /// Embeds a question in the name of the caller who has `token`.
    pub(crate) async fn embed(
        &self,
        token: Option<&Token>,
        message: &EmbedQueryRequest,
    ) -> Result<QueryVector> {
        let call = self.0.call(Affinity::Any, Effect::Read, |replica| async move {
            let mut client = EmbedServiceClient::new(replica.connection.channel());
            let call = client.embed_query(request(message.clone(), token, DEADLINE));
            replica.connection.send(Effect::Read, call).await
        });
        let answer = timeout(DEADLINE, call).await;
        let answer = answer.map_err(|_| Error::unavailable("the embed service is slow"))??;
        if answer.vector.is_empty() {
            return Err(Error::internal("the embed service gave an empty vector"));
        }
        Ok(QueryVector {
            model: ModelId(answer.model),
            vector: Vector::from_bytes(answer.vector.into()),
            unrelated_cosine: answer.unrelated_cosine,
            familiarity: answer.familiarity,
        })
    }
}
