//! The Rust client, for what the command line does not use of it.

use commonplace_client::{
    Address, Client, Error,
    api::{
        self, Change, Code, Edit, Transaction,
        admin::{NewToken, PageQuery, Scope},
    },
};
use commonplace_harness::Cluster;

use crate::commands::scripted::{Scripted, answer};

fn client_of(caller: &commonplace_harness::Client) -> Client {
    Client::new(caller.url.parse().unwrap(), Some(&caller.token)).unwrap()
}

#[tokio::test]
async fn a_note_is_written_found_changed_and_read_in_the_past() {
    let client = client_of(&Cluster::shared().await.tenant().await);
    let create = Transaction::new(vec![Change::write("wet clay", "50%?.md", "Fire slowly.")]);
    let first = client.transact(&create).await.unwrap();
    let hash = first.value.documents[0].hash.clone().unwrap();

    let query = api::SearchInput { q: "firing".into(), ..Default::default() };
    let found = client.search(&query, None).await.unwrap();
    let hit = &found.value.hits[0];
    assert_eq!(
        (&*hit.bundle, &*hit.path, &found.revision),
        ("wet clay", "50%?.md", &first.revision)
    );

    let edit = Change::edit(&hit.bundle, &hit.path, vec![Edit::replace("slowly", "fast")]);
    client.transact(&Transaction::new(vec![edit.replacing(&hash)])).await.unwrap();
    let address = Address::new(&hit.bundle, &hit.path).unwrap();
    assert_eq!(client.source(&address, None).await.unwrap().value.content, "Fire fast.");
    let past = client.source(&address, first.revision.as_deref()).await.unwrap().value;
    assert_eq!((past.hash, &*past.content), (hash, "Fire slowly."));
}

#[tokio::test]
async fn a_refusal_has_its_code_field_and_conflicts_and_a_keyed_repeat_is_no_conflict() {
    let client = client_of(&Cluster::shared().await.tenant().await);
    let create = Transaction::new(vec![Change::write("b", "a.md", "A")]);
    let keyed = client.with_idempotency_key("once");
    let first = keyed.transact(&create).await.unwrap();
    assert_eq!(keyed.transact(&create).await.unwrap().revision, first.revision);

    let error = client.transact(&create).await.unwrap_err();
    let refusal = error.refusal().unwrap();
    assert_eq!((refusal.code, &refusal.conflicts), (Some(Code::Conflict), &first.value.documents));

    let query = api::SearchInput { q: "a".into(), k: Some(0), ..Default::default() };
    let error = client.search_table(&query, None).await.unwrap_err();
    let refusal = error.refusal().unwrap();
    assert_eq!((refusal.code, refusal.field.as_deref()), (Some(Code::Invalid), Some("k")));
}

#[tokio::test]
async fn a_feed_goes_on_from_its_cursor_even_if_it_gave_no_commit() {
    let tenant = Cluster::shared().await.tenant().await;
    let client = client_of(&tenant);
    for document in ["b/first.md", "b/second.md"] {
        let after = Some(client.watch(&api::WatchQuery::default()).await.unwrap().cursor().into());
        let missed = tenant.write(document, "A").await.header("x-revision");
        let mut feed = client.watch(&api::WatchQuery { after }).await.unwrap();
        let commit = feed.next().await.unwrap().unwrap().value;
        assert_eq!((&*commit.revision.revision, feed.cursor()), (&*missed, &*missed));
    }
}

#[tokio::test]
async fn a_write_stays_in_doubt_when_its_repeat_is_refused_before_its_key_is_read() {
    let lost = "503 Service Unavailable";
    let invalid = r#"{"code":"INVALID","message":"no"}"#;
    let after_doubt = async |body| {
        let server = Scripted::start(vec![answer(lost, ""), answer("400 Bad Request", body)]).await;
        (Client::new(server.url.parse().unwrap(), None).unwrap(), server)
    };
    let transaction = Transaction::new(vec![Change::write("b", "a.md", "A")]);

    let (client, _server) = after_doubt(invalid).await;
    assert_eq!(client.transact(&transaction).await.unwrap_err().refusal().unwrap().status, 400);
    let (client, _server) = after_doubt("a proxy's page").await;
    let error = client.transact(&transaction).await.unwrap_err();
    assert!(matches!(error, Error::InDoubt { .. }) && !error.is_transient(), "{error}");
    let (client, _server) = after_doubt(invalid).await;
    let error =
        client.import(&api::ImportQuery::default(), futures_util::stream::empty).await.unwrap_err();
    std::assert_matches!(error, Error::InDoubt { .. });
}

#[tokio::test]
async fn an_operator_provisions_a_tenant_and_takes_it_away() {
    let cluster = Cluster::shared().await;
    let (operator, tenant) = (client_of(&cluster.operator().await), cluster.tenant().await);
    let name = &tenant.tenant;
    let new =
        NewToken { name: Some("bot/1".into()), scope: Some(Scope::Write), ..Default::default() };
    let created = operator.create_token(name, &new).await.unwrap().value;
    let bot = client_of(&tenant.with_token(created.token));
    let written =
        bot.transact(&Transaction::new(vec![Change::write("b", "a.md", "A")])).await.unwrap();
    let seen = operator.clone().with_tenant(name).unwrap().snapshot(None).await.unwrap();
    assert_eq!(seen.revision, written.revision);

    let tokens = operator.tokens(name, &PageQuery::default()).await.unwrap().value.tokens;
    assert!(tokens.iter().any(|token| token.name == "bot/1" && token.scope == Scope::Write));
    let just_before = PageQuery { after: Some(name[..name.len() - 1].into()) };
    let tenants = operator.tenants(&just_before).await.unwrap().value.tenants;
    assert!(tenants.iter().any(|it| it.name == *name && it.documents == 1));

    // A URL would drop part of these, and so name something else.
    for odd in ["", ".", "..", &format!("{name}\n")] {
        assert!(matches!(operator.delete_tenant(odd).await, Err(Error::Unsendable(_))), "{odd:?}");
    }
    operator.revoke_token(name, "bot/1").await.unwrap();
    assert_eq!(
        bot.snapshot(None).await.unwrap_err().refusal().unwrap().code,
        Some(Code::Unauthenticated)
    );
    operator.delete_tenant(name).await.unwrap();
    tenant.get("/v1/snapshot").await.expect(401);
}
