//! Reads through the gateway, beside nginx and Meilisearch.

use commonplace_harness::Cluster;
use serde_json::json;

use crate::{
    Bench,
    corpus::{self, id},
    load::Target,
    peers,
    report::{Figure, Goal},
    usage::Usage,
    writes::settle,
};

const CONNECTIONS: usize = 64;
const DISTINCT_REQUESTS: usize = 20_000;

pub(crate) async fn reads(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let concepts = bench.options.concepts;
    let tenant = corpus::imported(&cluster, bench.prose.folder(concepts)?.dir.path()).await;
    let target = Target::of(&tenant)?;
    settle(&cluster).await?;

    let etag = tenant.get("/v1/manifest").await.ok().header("etag");
    let unchanged =
        target.request("GET", "/v1/manifest", &format!("if-none-match: {etag}\r\n"), "");
    let get = |count: usize| {
        let ids = [7919, 104_729, 1_299_709].map(|prime| id((count + 1) * prime % concepts));
        target.post("/v1/get", &json!({"ids": ids, "section": "details"}))
    };
    for (work, requests) in [
        ("Manifest 304", vec![unchanged]),
        ("Snapshot", vec![target.get("/v1/snapshot")]),
        ("Get of three sections", (0..DISTINCT_REQUESTS).map(get).collect()),
    ] {
        let nginx = peers::nginx(target.connect().await?.send(&requests[0]).await?)?;
        let file = [nginx.target.get("/file")];
        let baseline = bench.load(CONNECTIONS).cycle(&nginx.target, &file).await?.rate();
        let ours = rate(bench, &cluster, work, &target, &requests).await?;
        bench.report.compare(work, &ours, "nginx", &baseline, Goal::AtLeast(0.35));
    }

    let queries = bench.prose.queries(DISTINCT_REQUESTS);
    let ask =
        |path| queries.iter().map(|q| target.post(path, &json!({"q": q}))).collect::<Vec<_>>();
    let context = rate(bench, &cluster, "Context", &target, &ask("/v1/context")).await?;
    bench.report.note("Context, 4,000 characters", context);
    let ours = rate(bench, &cluster, "Search", &target, &ask("/v1/search")).await?;

    // It is asked for the same rows, and is spared the positions.
    let peer = peers::meilisearch(&bench.prose, concepts).await?;
    let search =
        |q| json!({"q": q, "limit": 8, "attributesToRetrieve": ["id", "title", "summary"]});
    let searches = queries.iter().map(|q| peer.target.post("/indexes/concepts/search", &search(q)));
    let searches: Vec<_> = searches.collect();
    let baseline = bench.load(CONNECTIONS).cycle(&peer.target, &searches).await?.rate();
    bench.report.compare("Search, with `pos`", &ours, "Meilisearch", &baseline, Goal::AtLeast(5.0));
    Ok(())
}

/// The rate of `requests`. Notes the processor time that each takes.
async fn rate(
    bench: &Bench,
    cluster: &Cluster,
    work: &str,
    target: &Target,
    requests: &[Vec<u8>],
) -> anyhow::Result<Figure> {
    let usage = Usage::of(cluster).await?;
    let timings = bench.load(CONNECTIONS).cycle(target, requests).await?;
    let used = usage.per_request(cluster, timings.sent).await?;
    bench.report.note(&format!("Processor time: {work}"), used);
    Ok(timings.rate())
}
