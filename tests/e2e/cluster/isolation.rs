//! No call reaches another tenant. The calls come from the descriptors, so a new one is tested too.

use commonplace_harness::{Cluster, Service};
use commonplace_proto::{
    DESCRIPTORS,
    v1::{self, batch_answer::Outcome, batch_read},
};
use prost_reflect::{
    DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, ReflectMessage, Value,
};
use tonic::{
    Code, Request, Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;

/// A message of this type for each place in it that can name `tenant`, such as each kind of read in a
/// batch. Any field `token` on the way holds `token`.
fn messages_naming(kind: &MessageDescriptor, tenant: &str, token: &str) -> Vec<DynamicMessage> {
    let mut messages = Vec::new();
    for field in kind.fields() {
        let values = match field.kind().as_message() {
            Some(inner) => {
                messages_naming(inner, tenant, token).into_iter().map(Value::Message).collect()
            }
            None if field.name() == "tenant" => vec![Value::String(tenant.into())],
            None => Vec::new(),
        };
        for value in values {
            let mut message = DynamicMessage::new(kind.clone());
            message
                .set_field(&field, if field.is_list() { Value::List(vec![value]) } else { value });
            if kind.get_field_by_name("token").is_some() {
                message.set_field_by_name("token", Value::String(token.into()));
            }
            messages.push(message);
        }
    }
    messages
}

/// The code for a `Failure` inside `value`, which is how a batch refuses one of its items.
fn code_within(value: &Value) -> Option<Code> {
    let Some(message) = value.as_message() else {
        return value.as_list()?.iter().find_map(code_within);
    };
    if message.descriptor().name() != "Failure" {
        return message.fields().find_map(|(_, value)| code_within(value));
    }
    Some(match message.transcode_to::<v1::Failure>().unwrap().reason() {
        v1::Reason::Forbidden => Code::PermissionDenied,
        v1::Reason::Unauthenticated => Code::Unauthenticated,
        _ => Code::Unknown,
    })
}

/// Sends any message, and reads answers of this type.
#[derive(Clone)]
struct DynamicCodec(MessageDescriptor);

impl Codec for DynamicCodec {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = ProstEncoder<DynamicMessage>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(Default::default())
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Decoder for DynamicCodec {
    type Item = DynamicMessage;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<DynamicMessage>, Status> {
        Ok(Some(DynamicMessage::decode(self.0.clone(), bytes).unwrap()))
    }
}

/// How `method` refuses `message`, if it does. On the wire, every kind of call can be made as a stream.
async fn refusal(
    cluster: &Cluster,
    method: &MethodDescriptor,
    message: DynamicMessage,
    token: &str,
) -> Option<Code> {
    let service = method.parent_service();
    let served_by = match service.name() {
        "CommitService" | "AdminService" => Service::Commit,
        "SearchService" => Service::Search,
        "EmbedService" => Service::Embed,
        other => panic!("say here which process serves {other}"),
    };
    let mut client = Grpc::new(cluster.replica(served_by, 0).grpc(token));
    client.ready().await.unwrap();
    let path = format!("/{}/{}", service.full_name(), method.name()).parse().unwrap();
    match client.server_streaming(Request::new(message), path, DynamicCodec(method.output())).await
    {
        Err(status) => Some(status.code()),
        Ok(answers) => {
            code_within(&Value::Message(answers.into_inner().message().await.unwrap().unwrap()))
        }
    }
}

#[tokio::test]
async fn no_grpc_call_reaches_another_tenant_or_does_without_a_token() {
    let cluster = crate::meaning::shared().await;
    let (owner, stranger) = (cluster.tenant().await, cluster.tenant().await);
    owner.write("b/a.md", "private").await;
    let descriptors = DescriptorPool::decode(DESCRIPTORS).unwrap();
    // The board is public, and has no tenants.
    let services = descriptors.services().filter(|service| service.name() != "EngramService");
    let methods: Vec<_> =
        services.flat_map(|service| service.methods().collect::<Vec<_>>()).collect();
    assert!(methods.len() >= 27, "{methods:?}");

    for tenant in [&owner.tenant, "nobody"] {
        for (token, code) in [
            (stranger.token.as_str(), Code::PermissionDenied),
            ("cp_guess", Code::Unauthenticated),
            ("", Code::Unauthenticated),
        ] {
            for method in &methods {
                let mut messages = messages_naming(&method.input(), tenant, token);
                if messages.is_empty() {
                    messages.push(DynamicMessage::new(method.input()));
                }
                for message in messages {
                    let call = format!("{} {message:?}", method.full_name());
                    assert_eq!(
                        refusal(cluster, method, message, token).await,
                        Some(code),
                        "{call}"
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn each_read_of_a_batch_is_judged_by_its_own_token() {
    let cluster = Cluster::shared().await;
    let (owner, stranger) = (cluster.tenant().await, cluster.tenant().await);
    let revision = owner.write("b/a.md", "private").await.header("x-revision");
    owner.get("/v1/snapshot").await.ok();
    let read = |token: &str| {
        let request = v1::GetSnapshotRequest { tenant: owner.tenant.clone(), at: String::new() };
        v1::BatchRead {
            token: token.into(),
            request: Some(batch_read::Request::Snapshot(request)),
            ..Default::default()
        }
    };
    let reads = vec![read(&stranger.token), read(&owner.token), read("")];
    let mut search = cluster.replica(Service::Search, 0).search_client(&owner.token);
    let answers = search.batch(v1::BatchRequest { reads }).await.unwrap().into_inner().answers;
    let outcomes = answers.into_iter().map(|answer| match answer.outcome.unwrap() {
        Outcome::Snapshot(snapshot) => Ok(snapshot.revision),
        Outcome::Failure(failure) => Err((failure.reason(), failure.revision)),
        other => panic!("{other:?}"),
    });
    let refused = |reason| Err((reason, String::new()));
    let expected =
        [refused(v1::Reason::Forbidden), Ok(revision), refused(v1::Reason::Unauthenticated)];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
}
