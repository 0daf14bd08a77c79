//! Writes whose outcome was lost.

use commonplace_harness::{Cli, Cluster, Dependency, eventually};
use futures_util::future::join_all;

use crate::commands::{
    assert_says,
    folder::Folder,
    revisions,
    scripted::{Scripted, answer},
};

const IN_DOUBT: &str = "error: the write may or may not have landed";

/// Makes every commit of a revision or an engram wait for an advisory lock.
const HOLD_COMMITS: &str = "
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(42); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON revisions
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold();
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON engrams
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold();";
const HELD: &str = "SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'advisory'";
const LANDED: &str = "SELECT (SELECT count(*) FROM revisions) + (SELECT count(*) FROM engrams)";

/// The options that the error says to repeat the command with.
fn advised_options(error: &str) -> Vec<&str> {
    assert_says(error, IN_DOUBT);
    assert!(!error.contains("Try again"), "{error}");
    error.split_once("24 hours with ").unwrap().1.split_whitespace().collect()
}

#[tokio::test]
async fn when_postgres_goes_away_after_the_commit_the_advised_repeat_lands_nothing_twice() {
    let cluster = Cluster::builder().proxied(Dependency::Postgres).start().await;
    let folder = Folder::new("yard", &[("shed.md", "Shed")]);
    let file = folder.path.join("shed.md");
    let file = file.to_str().unwrap();
    let tenants = join_all([(); 8].map(|()| cluster.tenant())).await;
    join_all(tenants.iter().map(|tenant| tenant.write("notes/log.md", "Log\n"))).await;
    let first = tenants[7].revision().await;
    tenants[7].write("notes/log.md", "Spoilt").await;
    let commands: [&[&str]; 8] = [
        &["edit", "notes/log.md", "--append", "Fired.\n"],
        &["move", "notes/log.md", "notes/diary.md"],
        &["delete", "notes", "--whole-bundle"],
        &["import", folder.path.to_str().unwrap()],
        &["engram", "post", "Fired."],
        &["write", "notes/new.md", file, "--force"],
        &["write", "notes/log.md", file, "--force"],
        &["restore", &first],
    ];

    let (sql, postgres) = (cluster.sql(), cluster.proxy(Dependency::Postgres));
    let count = async |query| sqlx::query_scalar::<_, i64>(query).fetch_one(&sql).await.unwrap();
    sqlx::raw_sql(HOLD_COMMITS).execute(&sql).await.unwrap();
    let mut lock = sql.begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(42)").execute(&mut *lock).await.unwrap();
    let lose_replies = async {
        eventually("every write is committing", async || count(HELD).await == 8).await;
        postgres.stall_replies();
        lock.rollback().await.unwrap();
        eventually("every write has landed", async || count(LANDED).await == 17).await;
        postgres.cut();
    };
    let attempts = tenants.iter().zip(commands).map(async |(it, line)| it.cli(line).await.failed());
    let (errors, ()) = tokio::join!(join_all(attempts), lose_replies);

    postgres.restore();
    for ((tenant, line), error) in tenants.iter().zip(commands).zip(&errors) {
        tenant.cli(&[line, &advised_options(error)].concat()).await.ok();
    }
    assert_eq!(count(LANDED).await, 17);
    assert_eq!(tenants[0].read("notes/log.md").await, "Log\nFired.\n");
}

#[tokio::test]
async fn only_an_answer_about_the_write_itself_settles_a_doubt() {
    let coded = r#"{"code":"INDETERMINATE_COMMIT","message":"unknown"}"#;
    let unknown = answer("503 Service Unavailable\r\nretry-after: 0", coded);
    let busy = answer("503 Service Unavailable\r\nretry-after: 0", "busy");
    let away = answer("503 Service Unavailable\r\nretry-after: 50", "away");
    let limited = answer("429 Too Many Requests\r\nretry-after: 50", "slow down");
    let cut_short = answer("200 OK", "{\"revision\":null}").replace("null}", "");
    let plain = |head| answer(head, "no");
    for (answers, in_doubt) in [
        (vec![unknown.clone(), away.clone()], true),
        (vec![unknown.clone(), busy.clone(), plain("401 Unauthorized")], true),
        (vec![String::new(), limited], true),
        (vec![cut_short, away.clone()], true),
        (vec![plain("504 Gateway Timeout"), plain("404 Not Found")], true),
        (vec![plain("503 Service Unavailable"), away.clone()], true),
        (vec![plain("500 Internal Server Error")], true),
        (vec![unknown, plain("409 Conflict")], false),
        (vec![busy, away], false),
    ] {
        let server = Scripted::start(answers.clone()).await;
        let edit = Cli::new(&["edit", "notes/log.md", "--append", "x", "--url", &server.url]);
        let error = edit.await.failed();
        assert_eq!(error.contains(IN_DOUBT), in_doubt, "{answers:?} gave {error}");
        if in_doubt {
            let key = advised_options(&error)[1].to_lowercase();
            assert_eq!(server.received("idempotency-key"), vec![Some(key); answers.len()]);
        }
    }
}

#[tokio::test]
async fn a_key_that_has_landed_stops_a_write_that_differs() {
    let tenant = Cluster::shared().await.tenant().await;
    let write = ["write", "notes/a.md", "--force", "--idempotency-key", "step-1"];
    tenant.cli(&write).stdin("One").await.ok();
    tenant.cli(&write).stdin("One").await.ok();
    assert_says(&tenant.cli(&write).stdin("Two").await.failed(), "has landed");
    assert_eq!(revisions(&tenant).await.len(), 1);

    let revision = tenant.revision().await;
    for (line, needed) in [
        (["delete", "notes/a.md"], "also pass --replaces"),
        (["restore", &revision], "also pass --expected-revision"),
    ] {
        let keyed = tenant.cli(&line).arg("--idempotency-key").arg("step-3");
        assert_says(&keyed.await.failed(), needed);
    }

    let watch = tenant.cli(&["import", "notes", "--watch", "--idempotency-key", "step-2"]);
    assert_says(&watch.await.failed(), "cannot be used with");
}
