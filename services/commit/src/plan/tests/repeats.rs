use super::*;

fn keyed(key: &str, text: &str) -> v1::TransactRequest {
    v1::TransactRequest { idempotency_key: key.into(), ..request([append("b/a.md", text)]) }
}

fn guarded(text: &str) -> v1::TransactRequest {
    v1::TransactRequest { skip_repeat: true, ..request([append("b/a.md", text)]) }
}

#[test]
fn a_key_gives_its_first_answer_within_a_batch_and_after_it() {
    let mut tenant = Tenant::with(&[("b/a.md", "start")]);
    let twice = [(); 2].map(|()| Write::transact(caller(None), keyed("k", "once")).unwrap());
    let mut answers: Vec<_> = tenant.batch(&twice).into_iter().map(Result::unwrap).collect();
    let named =
        v1::TransactRequest { tenant: "acme".into(), all_conflicts: true, ..keyed("k", "once") };
    answers.push(tenant.send(caller(None), named).unwrap());
    let repeated = Outcome { replayed: true, ..answers[0].clone() };
    assert!(!answers[0].replayed);
    assert_eq!(answers[1..], [repeated.clone(), repeated]);
    assert_eq!(tenant.head.revision.seq(), 2);
}

#[test]
fn a_key_belongs_to_one_token_and_one_request() {
    let mut tenant = Tenant::with(&[("b/a.md", "start")]);
    tenant.send(caller(None), keyed("k", "one")).unwrap();
    assert_eq!(
        tenant.send(caller(None), keyed("k", "two")).unwrap_err().reason(),
        Reason::KeyReused
    );
    assert!(!tenant.send(caller(Some("b")), keyed("k", "one")).unwrap().replayed);
}

#[test]
fn a_refusal_does_not_use_up_its_key() {
    let mut tenant = Tenant::with(&[]);
    tenant.send(caller(None), keyed("k", "x")).unwrap_err();
    tenant.transact([write("b/a.md", "start")]).unwrap();
    assert!(!tenant.send(caller(None), keyed("k", "x")).unwrap().replayed);
}

#[test]
fn without_a_key_an_append_is_a_repeat_only_while_its_text_is_still_there() {
    let mut tenant = Tenant::with(&[("b/a.md", "start")]);
    tenant.send(caller(None), guarded("mine")).unwrap();
    tenant.transact([append("b/a.md", "theirs")]).unwrap();
    assert!(tenant.send(caller(None), guarded("mine")).unwrap().replayed);
    tenant.transact([replace("b/a.md", "mine", "gone")]).unwrap();
    assert!(!tenant.send(caller(None), guarded("mine")).unwrap().replayed);
    assert_eq!(tenant.documents()["b/a.md"].matches("mine").count(), 1);
}
