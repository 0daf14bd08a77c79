//! `commonplace up`

mod detach;
pub(crate) mod local_data;
mod recovery;
pub(crate) mod running;

use std::{
    fs::{self, Permissions},
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::Path,
    time::Duration,
};

use commonplace_harness::{
    Authority, Cli, Client, Cluster, Dependency, Port, Process, Scratch, Signal, binary,
    eventually, send,
};
use running::{EXAMPLES, Up, up};
use serde_json::json;

const NOBODY: u32 = 65534;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o777
}

/// Spares a test the seconds that starting servers takes.
pub(crate) fn on_servers_of(cluster: &Cluster, up: Cli) -> Cli {
    Dependency::ALL.into_iter().fold(up, |up, it| up.env(it.variable(), cluster.url_of(it)))
}

#[tokio::test]
async fn it_serves_by_words_if_embedding_is_off_or_the_model_cannot_be_downloaded() {
    let cluster = Cluster::builder().only(&[]).start().await;
    let (scratch, closed) = (Scratch::default(), Port::claim().unwrap());
    let data = scratch.path().join("data");
    for (embed, is_told) in [("on", true), ("off", false)] {
        let command = on_servers_of(&cluster, up(&data).arg(EXAMPLES).arg("--embed").arg(embed))
            .env("XDG_CACHE_HOME", scratch.path())
            .env("HF_ENDPOINT", format!("http://{}", closed.address()));
        let running = Up::start(command.into_command(), &data).await;
        let output = running.process.output();
        assert_eq!(output.contains("cannot download the model"), is_told, "{output}");
        assert_eq!(running.child("serve embed"), None);
        let answer = running.admin().post("/v1/context", json!({"q": "flat battery"})).await.ok();
        assert!(answer.text().contains("station_offline"));
        assert!(!answer.headers.contains_key("x-search-degraded"));
        assert!(running.end(Signal::INT).await.success());
    }
}

#[tokio::test]
async fn it_serves_a_folder_from_a_private_place_with_a_long_and_odd_name() {
    let scratch = Scratch::default();
    let data = scratch.path().join("it's \"$HOME\" é; 100%").join("long".repeat(40));
    let running = Up::start(up(&data).arg(EXAMPLES).into_command(), &data).await;

    assert!(running.suggestion("curl").await.ok().contains("revenue_per_ride\trentals\tmetric"));
    let initialize = concat!(
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","#,
        r#""capabilities":{},"clientInfo":{"name":"test","version":"0"}}}"#,
        "\n"
    );
    assert!(running.suggestion(" mcp ").stdin(initialize).await.ok().contains("serverInfo"));
    let found = Cli::new(&["search", "flat battery", "--data"]).arg(&data).await.ok();
    assert!(found.contains("station_offline"), "{found}");
    let meant = Cli::new(&["context", "can I get my money back", "--data"]).arg(&data).await.ok();
    assert!(meant.starts_with("@@ refunds"), "{meant}");
    let diagnostics = running.admin().post("/v1/sync", json!({})).await.ok().json();
    assert_eq!(diagnostics["diagnostics"], json!([]));

    assert!(!running.process.output().contains(&running.admin().token));
    assert_eq!(mode(&data), 0o700);
    assert_eq!(mode(&data.join("connection.env")), 0o600);
    assert!(up(&data).await.failed().contains("another `commonplace up` is using"));
    running.admin().get("/v1/manifest").await.ok();

    // The gateway's way to the socket fits macOS's limit, and goes when `up` does.
    let gateway = running.child("serve gateway").unwrap();
    let environment = fs::read_to_string(format!("/proc/{gateway}/environ")).unwrap();
    let socket = environment.split('\0').find_map(|it| it.strip_prefix("COMMONPLACE_SOCKET="));
    let socket = Path::new(socket.unwrap());
    assert!(socket.as_os_str().len() < 104 && !socket.starts_with("/proc"), "{socket:?}");
    assert_eq!(socket.canonicalize().unwrap(), data.join("commonplace.sock"));

    assert!(running.end(Signal::INT).await.success());
    assert!(!socket.parent().unwrap().exists());
    assert!(!data.join("connection.env").exists());
    let log = fs::read_to_string(data.join("logs/postgres.log")).unwrap();
    assert!(log.contains("received fast shutdown request"), "{log}");
}

#[tokio::test]
async fn no_kill_loses_a_write_or_leaves_a_process() {
    let scratch = Scratch::default();
    let data = scratch.path();
    let first = Up::start(up(data).into_command(), data).await;
    let (token, stale) = (first.admin().token, first.connection.clone());
    first.admin().write("notes/one.md", "One").await;
    first.end(Signal::KILL).await;

    // As from a shell that had loaded the first connection.env.
    let again = stale.iter().fold(up(data), |up, (name, value)| up.env(name, value));
    let second = Up::start(again.into_command(), data).await;
    second.admin().write("notes/two.md", "Two").await;
    let family = second.family();
    send(second.process.id(), Signal::KILL);
    family.into_iter().for_each(|id| send(id, Signal::KILL));
    drop(second);

    let third = Up::start(up(data).into_command(), data).await;
    let admin = third.admin();
    assert_eq!(admin.token, token);
    assert_eq!(admin.get("/v1/source/notes/one.md").await.ok().text(), "One");

    for word in ["serve commit", "postgres -D"] {
        send(third.child(word).unwrap(), Signal::KILL);
    }
    let restarts = || third.process.output().matches("started again").count();
    eventually("both are started again", async || restarts() == 2).await;
    let read = async || admin.get("/v1/source/notes/two.md").await.text() == "Two";
    eventually("it serves again", read).await;
    assert!(third.end(Signal::TERM).await.success());
}

#[tokio::test]
async fn a_hangup_stops_it_cleanly_unless_it_runs_under_nohup() {
    let (cluster, scratch) = (Cluster::builder().only(&[]).start().await, Scratch::default());
    let (data, program) = (scratch.path().join("data"), binary());
    let start = async |disposition| {
        let up = Cli::of(Path::new("env"), &[disposition]).arg(&program).arg("up");
        let up = up.arg("--listen=127.0.0.1:0").arg("--data").arg(&data);
        Up::start(on_servers_of(&cluster, up).into_command(), &data).await
    };
    assert!(start("--default-signal=HUP").await.end(Signal::HUP).await.success());
    assert!(!data.join("connection.env").exists());

    let mut lasting = start("--ignore-signal=HUP").await;
    lasting.process.signal(Signal::HUP);
    lasting.admin().write("b/hangup.md", "Still here.").await;
    assert!(!lasting.process.output().contains("Stopping"));
    assert!(lasting.end(Signal::TERM).await.success());
}

/// Under root, this one runs as `nobody`, while the others cover root.
#[tokio::test]
async fn an_ordinary_user_needs_only_the_binary_and_a_home() {
    let home = Scratch::default();
    let program = home.path().join("commonplace");
    fs::hard_link(binary(), &program).or_else(|_| fs::copy(binary(), &program).map(drop)).unwrap();
    fs::create_dir(home.path().join("notes")).unwrap();
    fs::write(home.path().join("notes/kettle.md"), "Descale it monthly.").unwrap();
    fs::set_permissions(home.path().join("notes"), Permissions::from_mode(0o755)).unwrap();
    let command = |arguments| {
        let mut command = Cli::of(&program, arguments).dir(home.path()).into_command();
        command.env("HOME", home.path()).env_remove("XDG_DATA_HOME").env_remove("XDG_CACHE_HOME");
        if chown(home.path(), Some(NOBODY), Some(NOBODY)).is_ok() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };

    let data = home.path().join(".local/share/commonplace");
    let running = Up::start(command(&["up", "notes", "--listen", "127.0.0.1:0"]), &data).await;
    let found = command(&["search", "descale"]).output().unwrap();
    assert!(String::from_utf8_lossy(&found.stdout).contains("kettle\tnotes"), "{found:?}");
    assert_ne!(fs::metadata(data.join("postgres/data")).unwrap().uid(), 0);
    assert!(running.end(Signal::TERM).await.success());
}

#[tokio::test]
async fn it_uses_the_servers_and_settings_that_it_is_given() {
    let (cluster, scratch) = (Cluster::builder().only(&[]).start().await, Scratch::default());
    let data = scratch.path();
    let command = on_servers_of(&cluster, up(data)).env("COMMONPLACE_RATE_WRITE", "1");
    let running = Up::start(command.into_command(), data).await;
    assert!(!data.join("postgres").exists() && running.child("nats-server").is_none());
    assert!(cluster.cli(&["tenant", "list"]).await.ok().contains("default"));

    let post = || running.admin().post("/v1/engrams", json!({"content": "Hello"}));
    post().await.expect(201);
    post().await.expect(429);

    let socket = data.join("commonplace.sock");
    assert_eq!(mode(&socket), 0o600);
    let operator = Client::configured("http://localhost", |client| client.unix_socket(socket));
    operator.get("/v1/default/manifest").await.ok();
    running.admin().with_token("").get("/v1/default/manifest").await.expect(401);
}

#[tokio::test]
async fn its_connection_file_is_all_that_another_replica_needs() {
    let (cluster, scratch) = (Cluster::builder().only(&[]).start().await, Scratch::default());
    let data = scratch.path();
    let running = Up::start(on_servers_of(&cluster, up(data)).into_command(), data).await;

    let mut settings = running.connection.clone();
    let mut replicas = Vec::new();
    for service in ["commit", "search", "engram", "gateway"] {
        let port = Port::claim().unwrap();
        let address = port.address();
        let mut command =
            Cli::new(&["serve", service, "--listen", &address.to_string()]).into_command();
        command.envs(&settings);
        let mut process =
            Process::spawn(service, command, &data.join(service), Signal::KILL).unwrap();
        process.await_ready(|_| std::net::TcpStream::connect(address).is_ok()).unwrap();
        settings.insert(
            format!("COMMONPLACE_{}_URL", service.to_uppercase()),
            format!("http://{address}"),
        );
        replicas.push((process, port));
    }

    let joined = running.admin().at(&settings["COMMONPLACE_GATEWAY_URL"]);
    eventually("the new gateway is ready", async || joined.get("/readyz").await.status == 200)
        .await;
    joined.write("notes/joined.md", "Joined").await;
    joined.post("/v1/engrams", json!({"content": "Hello"})).await.expect(201);
    for caller in [joined, running.admin()] {
        assert!(caller.get("/v1/manifest").await.ok().text().contains("joined"));
    }
}

#[tokio::test]
async fn a_revoked_token_is_replaced_and_stays_revoked() {
    let (cluster, scratch) = (Cluster::builder().only(&[]).start().await, Scratch::default());
    let data = scratch.path();
    let start = async || Up::start(on_servers_of(&cluster, up(data)).into_command(), data).await;
    let first = start().await;
    let revoked = first.admin().token;
    first.end(Signal::TERM).await;
    sqlx::query("DELETE FROM tokens WHERE tenant = 'default'")
        .execute(&cluster.sql())
        .await
        .unwrap();

    let second = start().await;
    second.admin().get("/v1/manifest").await.ok();
    second.admin().with_token(revoked).get("/v1/manifest").await.expect(401);
}

#[tokio::test]
async fn it_serves_tls_when_given_a_certificate() {
    let (cluster, scratch) = (Cluster::builder().only(&[]).start().await, Scratch::default());
    let (data, authority) = (scratch.path(), Authority::default());
    let identity = authority.issue("127.0.0.1");
    let command = on_servers_of(&cluster, up(data))
        .arg(EXAMPLES)
        .env("COMMONPLACE_TLS_CERT", identity.certificate)
        .env("COMMONPLACE_TLS_KEY", identity.key);
    let running = Up::start(command.into_command(), data).await;

    assert!(running.admin().url.starts_with("https://"));
    let curl = running.suggestion("curl").env("CURL_CA_BUNDLE", &authority.certificate);
    assert!(curl.await.ok().contains("revenue_per_ride"));
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_the_remedy() {
    let scratch = Scratch::default();
    let data = scratch.path();
    assert!(up(data).arg("no-such-folder").await.failed().contains("cannot import no-such-folder"));

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let refusal = Cli::new(&["up", "--listen", &address, "--data"]).arg(data).await.failed();
    assert!(refusal.contains("choose another address with --listen"), "{refusal}");

    let closed = Port::claim().unwrap();
    let url = format!("postgres://user:hunter2@{}/db", closed.address());
    let refusal = up(data).arg("--database-url").arg(url).await.failed();
    assert!(refusal.contains("check --database-url") && !refusal.contains("hunter2"), "{refusal}");
}

#[tokio::test]
async fn data_is_never_opened_by_another_major_version() {
    let scratch = Scratch::default();
    let cluster = scratch.path().join("postgres/data");
    fs::create_dir_all(&cluster).unwrap();
    fs::write(cluster.join("PG_VERSION"), "99\n").unwrap();

    let refusal = up(scratch.path()).await.failed();
    assert!(refusal.contains("Postgres 99, which made this data"), "{refusal}");
    assert!(refusal.contains("Install it with: "), "{refusal}");
    assert_eq!(fs::read_dir(cluster).unwrap().count(), 1);
}
