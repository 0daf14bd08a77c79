//! What a hybrid read finds, and in which order.

use super::*;

#[tokio::test]
async fn a_paraphrase_finds_what_words_cannot() {
    let tenant = tenant_with_notes(shared().await).await;
    for (address, text, question) in NOTES {
        let id = address.split(['/', '.']).nth(1).unwrap();
        assert_eq!(tenant.hits(question).await, [""; 0], "{question}");
        assert_eq!(ids(&tenant.hybrid_search(question).await.ok())[0], id);
        let answer = context(&tenant, question).await;
        assert_eq!(answer.json()["passages"][0]["text"], text);
        assert_eq!(
            [answer.header("x-search-mode"), answer.header("x-pending-passages")],
            ["hybrid", "0"]
        );
        assert!(!answer.headers.contains_key("x-weak-match"), "{question}");
    }
}

#[tokio::test]
async fn an_id_a_title_and_a_rare_identifier_come_before_what_is_nearer_in_meaning() {
    let tenant = tenant_with_notes(shared().await).await;
    let codes = format!("{} Then E4012 and max_retries appear.", filler(1));
    let titled = format!("# Faulty bicycle\n{}", filler(2));
    let notes =
        [("a/codes.md", &codes), ("a/titled.md", &titled), ("a/refunded-ride.md", &filler(3))];
    tenant.transact(notes.map(|(address, text)| create(address, text))).await.ok();
    tenant.embedded().await;
    for (question, first) in [
        ("refunded-ride", "refunded-ride"),
        ("faulty bicycle", "titled"),
        ("the server crashed with E4012", "codes"),
        ("the server ran out of RAM after max_retries", "codes"),
        ("the server crashed with E9999", "crash"),
    ] {
        let answer = tenant.hybrid_search(question).await.ok();
        assert_eq!(ids(&answer)[0], first, "{question}");
        let hits = answer.json()["hits"].as_array().unwrap().clone();
        let scores: Vec<_> = hits.iter().map(|hit| hit["score"].as_f64().unwrap()).collect();
        assert!(scores.is_sorted_by(|a, b| a >= b) && scores[0] <= 1.0, "{scores:?}");
    }
}

#[tokio::test]
async fn a_filter_applies_before_the_nearest_passages_are_chosen() {
    let tenant = shared().await.tenant().await;
    let nearer = (0..320)
        .map(|n| create(&format!("many/n{n}.md"), "---\ntitle: Money\n---\nGet your money back."));
    let wanted = create("few/refunds.md", &format!("---\ntags: [policy]\n---\n{}", NOTES[0].1));
    tenant.transact(nearer.chain([wanted])).await.ok();
    tenant.embedded().await;
    assert!(!ids(&tenant.hybrid_search(NOTES[0].2).await.ok()).contains(&"refunds".into()));
    for (key, value) in [("bundle", json!("few")), ("filter", json!({"tags": ["policy"]}))] {
        let found = tenant.post("/v1/context", json!({"q": NOTES[0].2, key: value})).await.ok();
        assert_eq!(ids(&found), ["refunds"]);
    }
}

#[tokio::test]
async fn pos_and_context_point_at_the_passage_that_is_meant() {
    let tenant = shared().await.tenant().await;
    let around = |gap| (0..30).map(filler).collect::<Vec<_>>().join(gap);
    let answer = format!("{} {}", NOTES[0].1, "Payment is returned to the card. ".repeat(6));
    let sections =
        format!("# Geology 🪨\n{0}\n\n# Fares\n{answer}\n\n# More\n{0}\n", around("\n\n"));
    let one_block = format!("{0} {1} {0}", around(" "), answer.repeat(4));
    for text in [sections, one_block] {
        tenant.write("a/long.md", &text).await.ok();
        tenant.embedded().await;
        let pos = tenant.hybrid_search(NOTES[0].2).await.ok().json()["hits"][0]["pos"].clone();
        let get = json!({"ids": ["long"], "offset": pos, "limit": 1200});
        let slice = tenant.post("/v1/get", get).await.ok().json();
        assert!(slice["long"]["text"].as_str().unwrap().contains(NOTES[0].1), "{slice}");
        let passages = context(&tenant, NOTES[0].2).await.json();
        assert!(
            passages["passages"][0]["text"].as_str().unwrap().contains(NOTES[0].1),
            "{passages}"
        );
    }
}

#[tokio::test]
async fn a_description_is_found_by_its_meaning() {
    let tenant = shared().await.tenant().await;
    tenant
        .write("a/x.md", &format!("---\ndescription: {}\n---\n{}", NOTES[1].1, filler(1)))
        .await
        .ok();
    tenant.embedded().await;
    let first = &context(&tenant, NOTES[1].2).await.json()["passages"][0];
    assert_eq!(first["text"], format!("description: {}", NOTES[1].1));
}

#[tokio::test]
async fn a_question_that_nothing_answers_gets_little_and_is_told_so() {
    let tenant = tenant_with_notes(shared().await).await;
    let answer = context(&tenant, "who painted the Sistine Chapel").await;
    assert_eq!((ids(&answer).len(), &*answer.header("x-weak-match")), (0, "true"));

    tenant.transact((0..30).map(|n| create(&format!("a/n{n}.md"), &filler(n)))).await.ok();
    tenant.embedded().await;
    let one_chance_word = "which opera shows did Verdi compose for Milan";
    for mode in ["hybrid", "words"] {
        let answer =
            tenant.post("/v1/context", json!({"q": one_chance_word, "mode": mode})).await.ok();
        assert_eq!(answer.header("x-weak-match"), "true");
        assert!((1..=2).contains(&ids(&answer).len()), "{}", answer.text());
    }
    assert_eq!(ids(&tenant.hybrid_search(one_chance_word).await.ok()).len(), 3);
}

#[tokio::test]
async fn a_language_that_the_model_does_not_know_is_searched_by_its_words() {
    let tenant = shared().await.tenant().await;
    let notes = [
        "窯の温度を上げる前に棚板を確認します。",
        "犬を病院に連れて行きます。",
        "Глазурь для печи готова.",
    ];
    tenant
        .transact(notes.iter().zip(0..).map(|(text, n)| create(&format!("a/n{n}.md"), text)))
        .await
        .ok();
    tenant.embedded().await;
    for question in ["温度の確認", "病院", "глазурь", "来週の会議"] {
        assert_eq!(ids(&tenant.hybrid_search(question).await.ok()), tenant.hits(question).await);
    }
}

#[tokio::test]
async fn the_past_is_read_by_words_unless_asked_and_never_shows_later_text() {
    let tenant = tenant_with_notes(shared().await).await;
    let at = format!("/v1/context?at={}", tenant.revision().await);
    tenant.write(NOTES[4].0, "Get your money back here.").await.ok();
    tenant.embedded().await;
    let by_default = tenant.post(&at, json!({"q": NOTES[0].2})).await.ok();
    assert_eq!((ids(&by_default).len(), &*by_default.header("x-search-mode")), (0, "words"));
    let asked = tenant.post(&at, json!({"q": NOTES[0].2, "mode": "hybrid"})).await.ok();
    assert_eq!((ids(&asked), &*asked.header("x-pending-passages")), (vec!["refunds".into()], "1"));
}
