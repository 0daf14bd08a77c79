//! Other models than the default, and where models come from.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::{get, post},
};
use commonplace_harness::{Cli, eventually};
use commonplace_proto::v1::{EmbedQueryRequest, embed_service_client::EmbedServiceClient};
use serde_json::Value;
use tokio::net::TcpListener;

use super::{stored::stored, *};

/// Serves `routes` for the rest of the test, and gives their URL.
async fn serve(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

/// An OpenAI-compatible API in front of the real model. It gives each vector's components in reverse,
/// which makes it another model, and refuses long texts, as some servers do.
async fn endpoint() -> String {
    let cluster = shared().await;
    let token = Arc::new(cluster.tenant().await.token);
    let embed = move |headers: HeaderMap, Json(request): Json<Value>| async move {
        if headers["authorization"] != "Bearer the-key" || request["model"] != "reversed" {
            return Err(StatusCode::UNAUTHORIZED);
        }
        let mut model = EmbedServiceClient::new(cluster.replica(Service::Embed, 0).grpc(&token));
        let mut data = Vec::new();
        for (index, text) in request["input"].as_array().unwrap().iter().enumerate() {
            let text =
                text.as_str().filter(|text| text.len() < 500).ok_or(StatusCode::BAD_REQUEST)?;
            let query = EmbedQueryRequest { text: text.into(), ..Default::default() };
            let vector = model.embed_query(query).await.unwrap().into_inner().vector;
            let embedding: Vec<_> = vector.iter().rev().map(|byte| byte.cast_signed()).collect();
            data.insert(0, json!({"index": index, "embedding": embedding}));
        }
        Ok(Json(json!({"data": data})))
    };
    serve(Router::new().route("/v1/embeddings", post(embed))).await + "/v1"
}

#[tokio::test]
async fn a_new_model_embeds_everything_again_and_is_never_mixed_with_the_old() {
    let cluster = Cluster::builder().replicas(Service::Embed, 2).start().await;
    let tenant = tenant_with_notes(&cluster).await;
    tenant.write("a/long.md", &filler(1).repeat(4)).await.ok();
    let url = endpoint().await;
    let change_model = async |index| {
        let replica = cluster.replica(Service::Embed, index);
        replica.set_env("COMMONPLACE_EMBED_ENDPOINT", &url);
        replica.set_env("COMMONPLACE_EMBED_MODEL", "reversed");
        replica.set_env("COMMONPLACE_EMBED_API_KEY", "the-key");
        replica.restart().await;
    };
    change_model(0).await;
    eventually("both models have every vector", async || {
        stored(&cluster, &tenant).await.len() == 12
    })
    .await;
    // Each question goes to either model.
    for _ in 0..20 {
        assert_eq!(ids(&context(&tenant, NOTES[0].2).await), ["refunds"]);
    }

    cluster.replica(Service::Embed, 1).stop().await;
    let age = sqlx::query("UPDATE embedding_models SET last_used = now() - interval '2 hours'");
    age.execute(&cluster.sql()).await.unwrap();
    change_model(1).await;
    eventually("the old model's vectors are gone", async || {
        stored(&cluster, &tenant).await.len() == 6
    })
    .await;
    assert_eq!(ids(&context(&tenant, NOTES[0].2).await), ["refunds"]);
}

/// `serve embed`, which gets as far as loading its model.
fn serve_embed(cache: &Scratch, options: &[&str]) -> Cli {
    let nowhere = ["--database-url", "postgres://127.0.0.1:1/none", "--nats-url", "127.0.0.1:1"];
    Cli::new(&[&["serve", "embed"], &nowhere[..], options].concat())
        .env("XDG_CACHE_HOME", cache.path())
}

#[tokio::test]
async fn a_download_that_is_not_the_pinned_model_is_refused_and_not_kept() {
    let (hub, cache) = (serve(Router::new().fallback(get("{}"))).await, Scratch::default());
    let error = serve_embed(&cache, &[]).env("HF_ENDPOINT", hub).await.failed();
    assert!(error.contains("tokenizer.json does not have the SHA-256"), "{error}");
    assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_model_that_cannot_be_used_is_refused_with_the_cause() {
    let (hub, cache) = (serve(Router::new()).await, Scratch::default());
    let empty = cache.path().to_str().unwrap();
    for (options, cause) in [
        (["--embed-model", "/no/such/folder"], "neither a folder nor a name"),
        (["--embed-model", empty], "it has none of onnx/model_quantized.onnx"),
        (["--embed-model", "nobody/nothing"], "it has no tokenizer.json"),
        (["--embed-endpoint", &hub], "needs the model's name"),
    ] {
        let error = serve_embed(&cache, &options).env("HF_ENDPOINT", &hub).await.failed();
        assert!(error.contains(cause), "{error}");
    }
}
