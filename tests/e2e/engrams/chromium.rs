//! Drives a headless Chromium through its debugging protocol, over a pipe.

use std::{path::Path, time::Duration};

use commonplace_harness::{Cli, Scratch};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdout},
};

/// The protocol runs on descriptors 3 and 4. No name resolves, so only the gateway can be reached.
const LAUNCH: &str = r#"exec "${CHROMIUM:-chromium}" --headless --no-sandbox --disable-gpu \
    --disable-dev-shm-usage --disable-background-networking --disable-component-update \
    --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --remote-debugging-pipe --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1"#;

pub(super) struct Chromium {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// The names of the events since the last page was opened.
    pub(super) events: Vec<String>,
    _profile: Scratch,
}

impl Chromium {
    pub(super) async fn launch() -> Self {
        let profile = Scratch::default();
        let mut process = Cli::of(Path::new("sh"), &["-c", LAUNCH]).arg(profile.path()).spawn();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            answers,
            session: None,
            calls: 0,
            events: Vec::new(),
            _profile: profile,
        };
        let mut tab = browser.call("Target.createTarget", json!({"url": "about:blank"})).await;
        tab["flatten"] = true.into();
        browser.session =
            Some(browser.call("Target.attachToTarget", tab).await["sessionId"].take());
        browser.call("Page.enable", json!({})).await;
        browser
    }

    pub(super) async fn emulate(&mut self, width: u32, scheme: &str) {
        let screen =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen).await;
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features).await;
    }

    pub(super) async fn open(&mut self, url: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": url })).await;
        self.loaded().await;
    }

    pub(super) async fn loaded(&mut self) {
        while !self.events.iter().any(|event| event == "Page.loadEventFired") {
            self.receive().await;
        }
    }

    /// The value of a JavaScript expression. The page's policy does not bind the debugger.
    pub(super) async fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", request).await;
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{call}\0").as_bytes()).await.expect("Chromium is installed");
        loop {
            let mut message = self.receive().await;
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
        }
    }

    async fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        let read = self.answers.read_until(0, &mut message);
        tokio::time::timeout(Duration::from_mins(2), read).await.unwrap().unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium has exited, or is not installed");
        let message: Value = serde_json::from_slice(&message).unwrap();
        self.events.extend(message["method"].as_str().map(String::from));
        message
    }
}
