//! Finding the gateway, guarding the token, and getting through a bad moment.

use commonplace_harness::{Authority, Cli, Cluster, Dependency, Port, Service};

use super::{
    assert_says,
    folder::Folder,
    scripted::{Scripted, answer},
    tenant,
};

const RECEIPT: &str = r#"{"revision":"r1","snapshot":"s1","concepts":1,"bundles":["notes"],
    "diagnosticCount":0,"diagnostics":[],"documents":[]}"#;

fn data_dir(url: &str, token: &str) -> Folder {
    let settings = format!("COMMONPLACE_URL={url}\nCOMMONPLACE_TOKEN={token}\n");
    Folder::new("commonplace", &[("connection.env", &settings)])
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn without_a_url_commands_look_in_the_default_data_directory() {
    let tenant = tenant().await;
    let data = data_dir(&tenant.url, &tenant.token);
    let manifest = Cli::new(&["manifest"]).env("XDG_DATA_HOME", data.path.join("..")).await.ok();
    assert_says(&manifest, &format!("# tenant: {}", tenant.tenant));
}

#[tokio::test]
async fn a_token_that_was_given_is_neither_swapped_nor_sent_to_another_server() {
    // The variables, the options, and which server hears which token; `None` for a refusal.
    let cases = [
        ("", "--data DIR", Some(("LOCAL", "admin"))),
        ("TOKEN=mine", "--data DIR", Some(("LOCAL", "mine"))),
        ("TOKEN=mine DATA=DIR", "", Some(("LOCAL", "mine"))),
        ("TOKEN=mine", "--data DIR --token mine", Some(("LOCAL", "mine"))),
        ("TOKEN=mine URL=LOCAL", "--data DIR", Some(("LOCAL", "mine"))),
        ("TOKEN=mine URL=OTHER DATA=DIR", "", Some(("OTHER", "mine"))),
        ("TOKEN=mine URL=OTHER", "--data DIR --url OTHER", Some(("OTHER", "mine"))),
        ("TOKEN=mine URL=OTHER", "--data DIR --token typed", Some(("LOCAL", "typed"))),
        ("TOKEN=mine", "--url OTHER", Some(("OTHER", "mine"))),
        ("URL=OTHER DATA=DIR", "--data DIR", Some(("LOCAL", "admin"))),
        ("TOKEN=mine URL=OTHER", "--data DIR", None),
        ("TOKEN=mine URL=LOCAL", "--url OTHER", None),
        ("TOKEN=", "--data DIR", None),
        ("", "--data DIR --token=", None),
        ("DATA=DIR", "--url=", None),
    ];
    for (variables, options, expected) in cases {
        let local = Scripted::start(vec![answer("200 OK", "")]).await;
        let other = Scripted::start(vec![answer("200 OK", "")]).await;
        let data = data_dir(&local.url, "admin");
        let fill = |word: &str| match word {
            "DIR" => data.path.display().to_string(),
            "LOCAL" => local.url.clone(),
            "OTHER" => other.url.clone(),
            _ => word.into(),
        };
        let mut command =
            options.split_whitespace().map(fill).fold(Cli::new(&["manifest"]), Cli::arg);
        for (name, value) in variables.split(' ').filter_map(|it| it.split_once('=')) {
            command = command.env(&format!("COMMONPLACE_{name}"), fill(value));
        }
        let ran = command.await;
        assert_eq!(ran.code, Some(expected.is_none().into()), "{variables} {options}: {ran:?}");
        for (name, server) in [("LOCAL", &local), ("OTHER", &other)] {
            let heard =
                expected.filter(|it| it.0 == name).map(|it| Some(format!("bearer {}", it.1)));
            assert_eq!(server.received("authorization"), heard.as_slice(), "{variables} {options}");
        }
    }
}

#[tokio::test]
async fn mcp_with_a_data_directory_acts_with_the_exported_token() {
    let admin = tenant().await;
    let reader = Cluster::shared().await.caller(&admin.tenant, &[]).await;
    let data = data_dir(&admin.url, &admin.token);
    let arguments = serde_json::json!({"bundle": "notes", "path": "a.md", "content": "Fire."});
    let call = serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": {"name": "write", "arguments": arguments}});
    let mcp = || Cli::new(&["mcp", "--data"]).arg(&data.path).stdin(format!("{call}\n"));
    mcp().env("COMMONPLACE_TOKEN", &reader.token).await.ok();
    assert!(super::stored(&admin).await.is_empty());
    mcp().await.ok();
    assert_eq!(super::stored(&admin).await, ["notes/a.md"]);
}

#[tokio::test]
async fn a_typed_database_or_directory_wins_even_if_the_environment_repeats_it() {
    let (cluster, tenant) = (Cluster::shared().await, tenant().await.tenant);
    let real = cluster.url_of(Dependency::Postgres);
    let dir_of = |url: &str| {
        Folder::new("data", &[("connection.env", &format!("COMMONPLACE_DATABASE_URL={url}\n"))])
    };
    let absent = real.replacen("/test_", "/absent_", 1);
    let (right, wrong) = (dir_of(real), dir_of(&absent));
    let list = || cluster.cli(&["token", "list", "--tenant", &tenant]);

    let by_dir = list().arg("--data").arg(&right.path).env("COMMONPLACE_DATA", &right.path);
    assert_says(&by_dir.env("COMMONPLACE_DATABASE_URL", &absent).await.ok(), &tenant);
    let by_url = list().arg("--data").arg(&wrong.path).arg("--database-url").arg(real);
    assert_says(&by_url.await.ok(), &tenant);
    list().env("COMMONPLACE_DATA", &right.path).env("COMMONPLACE_DATABASE_URL", "").await.failed();
}

#[tokio::test]
async fn the_local_token_goes_only_to_the_local_url() {
    let local = Scripted::start(vec![answer("200 OK", ""); 2]).await;
    let other = Scripted::start(vec![answer("200 OK", ""); 2]).await;
    let data = data_dir(&local.url, "secret");
    let manifest = || Cli::new(&["manifest"]).env("COMMONPLACE_DATA", &data.path);

    manifest().arg("--url").arg(&other.url).await.ok();
    manifest().env("COMMONPLACE_URL", &other.url).await.ok();
    manifest().arg("--url").arg(format!("{}/", local.url)).await.ok();
    manifest().env("HTTP_PROXY", &other.url).env("NO_PROXY", "").await.ok();

    assert_eq!(other.received("authorization"), [None, None]);
    assert_eq!(local.received("authorization"), vec![Some("bearer secret".into()); 2]);
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let other = Scripted::start(vec![answer("200 OK", "")]).await;
    let redirect = answer(&format!("307 Temporary Redirect\r\nlocation: {}", other.url), "");
    let first = Scripted::start(vec![redirect]).await;
    let error = Cli::new(&["manifest", "--url", &first.url, "--token", "secret"]).await.failed();
    assert_says(&error, "Redirects are not followed");
    assert!(other.received("host").is_empty());
}

#[tokio::test]
async fn commands_work_over_the_unix_socket() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    tenant.write("notes/kiln.md", "Fire slowly.").await;
    let dir = Folder::new("run", &[]);
    let socket = dir.path.join("gateway.sock");
    let gateway = cluster.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_SOCKET", socket.display());
    gateway.start().await;

    let text = tenant.at(format!("unix:{}", socket.display())).cli(&["get", "kiln"]).await.ok();
    assert_eq!(text, "Fire slowly.\n");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn commands_work_over_https_with_a_certificate_that_the_system_trusts() {
    let (tenant, authority, stranger) =
        (tenant().await, Authority::default(), Authority::default());
    let identity = authority.issue("127.0.0.1");
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_TLS_CERT", identity.certificate);
    gateway.set_env("COMMONPLACE_TLS_KEY", identity.key);
    gateway.start().await;

    let secure = tenant.at(format!("https://{}", gateway.address()));
    let trusting = |it: &Authority| secure.cli(&["manifest"]).env("SSL_CERT_FILE", &it.certificate);
    assert_says(&trusting(&authority).await.ok(), &tenant.tenant);
    assert_says(&trusting(&stranger).await.failed(), "certificate");
}

#[tokio::test]
async fn an_operator_names_the_tenant() {
    let tenant = tenant().await;
    let operator = Cluster::shared().await.operator().await;
    let folder = Folder::new("notes", &[("kiln.md", "Fire slowly.")]);
    folder.import(&operator, &["--tenant", &tenant.tenant]).await.ok();
    assert_eq!(tenant.cli(&["read", "notes/kiln.md"]).await.ok(), "Fire slowly.");
}

#[tokio::test]
async fn each_failure_to_connect_says_what_to_do_next() {
    let empty = Folder::new("data", &[]);
    let error = Cli::new(&["manifest", "--data"]).arg(&empty.path).await.failed();
    assert_says(&error, "commonplace up");

    let closed = Port::claim().unwrap();
    let url = format!("http://{}", closed.address());
    assert_says(&Cli::new(&["manifest", "--url", &url]).await.failed(), "cannot reach");

    let no_scheme = closed.address().to_string();
    assert_says(&Cli::new(&["manifest", "--url", &no_scheme]).await.failed(), "http://HOST:PORT");

    let stranger = tenant().await.with_token("wrong");
    assert_says(&stranger.cli(&["manifest"]).await.failed(), "commonplace token create");
}

#[tokio::test]
async fn a_write_is_repeated_under_one_key_after_a_503_or_a_lost_answer() {
    let busy = answer("503 Service Unavailable\r\nretry-after: 0", "busy");
    let done = answer("200 OK", RECEIPT);
    let server = Scripted::start(vec![busy, String::new(), done.clone(), done]).await;
    let write = || Cli::new(&["write", "notes/kiln.md", "--url", &server.url]).stdin("Fire.");
    assert_eq!(write().await.ok(), "revision r1\n");
    write().await.ok();

    let keys = server.received("idempotency-key");
    assert!(keys[0].is_some());
    assert_eq!([&keys[1], &keys[2]], [&keys[0]; 2]);
    assert_ne!(keys[3], keys[0]);
}

#[tokio::test]
async fn a_long_rate_limit_is_reported_instead_of_waited_out() {
    let limited = answer("429 Too Many Requests\r\nretry-after: 50", r#"{"error":"slow down"}"#);
    let server = Scripted::start(vec![limited]).await;
    let error = Cli::new(&["engram", "recent", "--url", &server.url]).await.failed();
    assert_says(&error, "slow down");
    assert_says(&error, "Try again in 50 s");
}

#[tokio::test]
async fn options_are_read_from_the_environment() {
    let tenant = tenant().await;
    tenant.write("notes/kiln.md", "Fire slowly.").await;
    let get = |json| {
        tenant.cli(&["get", "kiln"]).env("COMMONPLACE_LIMIT", "4").env("COMMONPLACE_JSON", json)
    };
    assert_eq!(get("0").await.ok(), "Fire\n");
    assert_eq!(super::parse(&get("1").await.ok())["kiln"]["text"], "Fire");
}

#[tokio::test]
async fn a_closed_pipe_ends_a_command_quietly() {
    let tenant = tenant().await;
    tenant.write("notes/long.md", &"A line of text.\n\n".repeat(20_000)).await;
    let mut reading = tenant.cli(&["read", "notes/long.md"]).spawn();
    drop(reading.stdout.take());
    let output = reading.wait_with_output().await.unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
