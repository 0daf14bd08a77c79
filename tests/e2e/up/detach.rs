//! `up --detach`, `status` and `down`, and the settings that a data directory keeps.

use commonplace_harness::{children, is_running};

use super::{local_data::LocalData, *};

#[tokio::test]
async fn a_detached_server_keeps_nothing_of_its_caller_and_down_leaves_nothing_of_it() {
    let data = LocalData::named(&"long".repeat(30));
    assert_eq!(data.status().await["state"], "stopped");
    data.cli(&["down"]).await.ok();
    assert!(!data.path.exists());

    // This ends only when every copy of its output is closed, the one at descriptor 9 too.
    let script = r#"exec "$0" up --detach "$1" --data "$2" --embed off --listen 127.0.0.1:0 9>&1"#;
    let shell = Cli::of(Path::new("/bin/sh"), &["-c", script]).arg(binary());
    let welcome = shell.arg(EXAMPLES).arg(&data.path).await.ok();
    let (status, admin, pid) = (data.status().await, data.admin(), data.pid().await);
    assert!(welcome.contains(&format!("ready at {}", admin.url)), "{welcome}");
    assert!(admin.get("/v1/manifest").await.ok().text().contains("revenue_per_ride"));
    assert_eq!((&status["url"], Path::new(&status["data"])), (&admin.url, &*data.path));
    assert!(!format!("{status:?}{welcome}").contains(&admin.token));
    assert_eq!(mode(Path::new(&status["log"])), 0o600);
    assert_eq!(mode(&data.path.join("settings.json")), 0o600);
    assert_ne!(session_of(pid), session_of(std::process::id()));

    let log = fs::File::options().append(true).open(&status["log"]).unwrap();
    log.set_len(9 << 20).unwrap();
    eventually("the log is rotated", async || log.metadata().unwrap().len() < 1 << 20).await;
    assert_eq!(mode(&data.path.join("logs/up.log.1")), 0o600);

    let family = children(pid);
    assert!(family.len() >= 7);
    let stop = welcome.lines().last().unwrap();
    Cli::of(Path::new("/bin/sh"), &["-c", stop]).await.ok();
    assert!(!family.into_iter().any(is_running));
    assert_eq!(data.status().await["state"], "stopped");
    let log = fs::read_to_string(data.path.join("logs/postgres.log")).unwrap();
    assert!(log.contains("database system is shut down"), "{log}");
}

fn session_of(pid: u32) -> String {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(3).unwrap().into()
}

#[tokio::test]
async fn a_running_server_takes_a_folder_but_no_other_settings_and_down_stops_it_in_a_terminal() {
    let (cluster, data) = (Cluster::builder().only(&[]).start().await, LocalData::new());
    let command = on_servers_of(&cluster, data.starting(&["up"]));
    let mut running = Up::start(command.into_command(), &data.path).await;

    let again = data.starting(&["up", "--detach", EXAMPLES]).await;
    assert!(again.stderr.contains("already running"), "{again:?}");
    again.ok();
    assert!(data.admin().get("/v1/manifest").await.ok().text().contains("revenue_per_ride"));
    let other = data.cli(&["up", "--detach", "--embed", "on"]).env("COMMONPLACE_RATE_WRITE", "1");
    let refusal = other.await.failed();
    assert!(refusal.contains("differs in --embed, --rate-write:"), "{refusal}");
    assert_eq!(data.pid().await, running.process.id());

    data.cli(&["down"]).await.ok();
    assert!(running.process.wait(Duration::from_mins(1)).unwrap().success());
}

#[tokio::test]
async fn up_without_settings_takes_those_that_last_worked_and_any_setting_replaces_them() {
    let (cluster, data) = (Cluster::builder().only(&[]).start().await, LocalData::new());
    let (port, authority) = (Port::claim().unwrap(), Authority::default());
    let identity = authority.issue("127.0.0.1");
    let certificate = Path::new(&identity.certificate);
    let first = data.starting(&["up", "--detach", "--listen", &port.address().to_string()]);
    let first = first.dir(certificate.parent().unwrap()).env("COMMONPLACE_TLS_KEY", &identity.key);
    let first = first.arg("--tls-cert").arg(certificate.file_name().unwrap());
    on_servers_of(&cluster, first).await.ok();
    data.cli(&["down"]).await.ok();

    let failing = on_servers_of(&cluster, data.starting(&["up", "--detach"]));
    let refusal = failing.arg("--database-url=postgres://localhost/db?misspelt=1").await;
    assert_eq!(refusal.code, Some(1));
    assert!(
        refusal.stderr.contains("misspelt") && refusal.stderr.contains("up.log"),
        "{refusal:?}"
    );
    assert_eq!(data.status().await["state"], "stopped");

    let url = format!("https://{}", port.address());
    let running = Up::start(data.cli(&["up"]).into_command(), &data.path).await;
    assert_eq!(running.admin().url, url);
    assert!(running.end(Signal::TERM).await.success());
    data.cli(&["up", "--detach"]).await.ok();
    assert_eq!(data.admin().url, url);
    assert!(!data.path.join("postgres").exists());
    data.cli(&["down"]).await.ok();

    let plain = on_servers_of(&cluster, data.starting(&["up", "--detach"])).await;
    assert!(plain.stderr.contains("the last start had --tls-cert, --tls-key,"), "{plain:?}");
    assert!(data.admin().url.starts_with("http://"));
}
