//! A tenant that writes through a gateway and checks that it reads its writes.

use std::sync::atomic::{AtomicU32, Ordering};

use reqwest::{Client, Method, RequestBuilder};

pub struct Caller {
    url: String,
    token: String,
    http: Client,
    written: AtomicU32,
}

impl Caller {
    pub fn new(url: String, token: &str) -> Self {
        let http = Client::builder().no_proxy().build().unwrap();
        Self { url, token: token.trim().into(), http, written: AtomicU32::new(0) }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// Whether every service answers.
    pub async fn is_served(&self) -> bool {
        for path in ["/v1/source", "/v1/snapshot", "/v1/recent"] {
            if !self.request(Method::GET, path).send().await.is_ok_and(|it| it.status() == 200) {
                return false;
            }
        }
        true
    }

    /// The mode that a question for context was answered in, and the answer.
    pub async fn ask(&self, question: &str) -> (String, String) {
        let ask =
            self.request(Method::POST, "/v1/context").body(format!(r#"{{"q":"{question}"}}"#));
        let answer = ask.send().await.unwrap().error_for_status().unwrap();
        let mode = answer.headers()["x-search-mode"].to_str().unwrap().to_owned();
        (mode, answer.text().await.unwrap())
    }

    /// Commits a document that does not exist yet.
    pub async fn write(&self, path: &str, text: &'static str) {
        let put = self.request(Method::PUT, &format!("/v1/source/{path}"));
        let written = put.header("if-none-match", "*").body(text).send().await.unwrap();
        assert_eq!(written.status(), 204);
    }

    /// Commits a new document, which the very next search must find.
    pub async fn write_and_find(&self) {
        let name = format!("note{}", self.written.fetch_add(1, Ordering::Relaxed));
        self.write(&format!("notes/{name}.md"), "Text").await;

        let search = self.request(Method::POST, "/v1/search").body(format!(r#"{{"q":"{name}"}}"#));
        let found = search.send().await.unwrap().text().await.unwrap();
        assert!(found.contains(&format!("\n{name}\tnotes\t")), "no {name} in {found}");
    }
}
