//! `commonplace mcp`, the bridge from stdio.

use std::collections::BTreeSet;

use commonplace_harness::{Cli, Port};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{TcpListener, TcpStream},
    process::{Child, ChildStdout},
    time::{Duration, timeout},
};

use super::*;

const PATIENCE: Duration = Duration::from_mins(1);

#[tokio::test]
async fn stdio_answers_each_request_even_after_bad_input_or_a_refusal() {
    let studio = studio().await;
    let get = message("tools/call", json!({"name": "get", "arguments": {"ids": "kiln"}}));
    let input = format!(
        "not json\n\n{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}}\n{get}\r\n"
    );
    let answers = async |command: Cli| -> Vec<Value> {
        let output = command.stdin(input.clone()).await.ok();
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let operator = Cluster::shared().await.operator().await;
    for command in [studio.cli(&["mcp"]), operator.cli(&["mcp", "--tenant", &studio.tenant])] {
        let served = answers(command).await;
        assert_eq!((served.len(), &served[0]["error"]["code"]), (2, &json!(-32700)));
        assert_mentions(served[1]["result"]["content"][0]["text"].as_str().unwrap(), &["cone 6"]);
    }

    let nowhere = Port::claim().unwrap();
    let away = studio.at(format!("http://{}", nowhere.address()));
    for (caller, cause) in [(studio.with_token("not-a-token"), "401"), (away, "cannot reach")] {
        let refused = answers(caller.cli(&["mcp"])).await;
        assert_eq!(refused[1]["id"], 1);
        assert_mentions(refused[1]["error"]["message"].as_str().unwrap(), &[cause]);
    }
}

#[tokio::test]
async fn large_answers_to_parallel_calls_each_come_whole_on_a_line() {
    let studio = studio().await;
    studio.write("studio/long.md", &"釉\n".repeat(7000)).await;
    let expected = call(&studio, "get", json!({"ids": "long"})).await.unwrap();
    let input: String = (0..60).map(|id| format!("{}\n", get(id))).collect();
    let output = studio.cli(&["mcp"]).stdin(input).await.ok();
    let mut ids = Vec::new();
    for line in output.lines() {
        let answer: Value = serde_json::from_str(line).unwrap();
        assert!(answer["result"]["content"][0]["text"] == expected);
        ids.push(answer["id"].as_u64().unwrap());
    }
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..60));
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_a_cancelled_one_is_dropped_unanswered() {
    let mut bridge = Bridge::start().await;
    bridge.send(get(1)).await;
    let mut slow = bridge.next_call().await;
    bridge.send(get(2)).await;
    bridge.next_call().await.succeed().await;
    assert_eq!(bridge.next_answer().await.unwrap()["id"], 2);

    bridge.send(get(3)).await;
    let kept = bridge.next_call().await;
    // The string "3" is another id than the number 3.
    for id in [json!("3"), json!(99), json!(1)] {
        bridge.send(cancel(id)).await;
    }
    let rest = timeout(PATIENCE, slow.stream.read(&mut [0])).await.expect("the bridge hangs up");
    assert_eq!(rest.unwrap(), 0);
    drop(bridge.child.stdin.take());
    kept.succeed().await;
    assert_eq!(bridge.next_answer().await.unwrap()["id"], 3);
    assert_eq!(bridge.next_answer().await, None);
}

#[tokio::test]
async fn sixteen_calls_run_at_once_and_one_cancelled_while_it_waits_is_never_sent() {
    let mut bridge = Bridge::start().await;
    for id in 0..16 {
        bridge.send(get(id)).await;
    }
    let mut running = Vec::new();
    for _ in 0..16 {
        running.push(bridge.next_call().await);
    }
    assert_eq!(running.iter().map(|call| call.id).collect::<BTreeSet<_>>().len(), 16);
    // The refusal of the last line shows that the bridge has read those before it.
    for message in [get(16), get(17), cancel(json!(16)), json!([])] {
        bridge.send(message).await;
    }
    assert_eq!(bridge.next_answer().await.unwrap()["error"]["code"], -32600);
    running.pop().unwrap().succeed().await;
    assert_eq!(bridge.next_call().await.id, 17);
}

#[tokio::test]
async fn a_call_whose_answer_is_lost_on_the_way_is_told_as_in_doubt() {
    let mut bridge = Bridge::start().await;
    for (id, is_behind_proxy) in [(1, false), (2, true)] {
        bridge.send(get(id)).await;
        let call = bridge.next_call().await;
        if is_behind_proxy {
            call.answer("502 Bad Gateway", "no upstream").await
        } else {
            drop(call)
        }
        let answer = bridge.next_answer().await.unwrap();
        let message = answer["error"]["message"].as_str().unwrap();
        assert_mentions(message, &["may or may not have landed", "as replaces"]);
    }
}

#[tokio::test]
async fn the_handshake_needs_no_gateway_and_later_requests_carry_the_clients_name() {
    let mut bridge = Bridge::start().await;
    bridge.send(get(1)).await;
    assert!(!bridge.next_call().await.head.contains("x-client-name"));
    bridge.next_answer().await.unwrap();

    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
        "clientInfo": {"name": "Zoë 1%\n", "version": "1"}});
    bridge.send(message("initialize", hello)).await;
    assert_eq!(bridge.next_answer().await.unwrap()["result"]["serverInfo"]["name"], "commonplace");
    bridge.send(get(2)).await;
    let headers = ["x-client-name: Zo%C3%AB%201%25%0A\r\n", "mcp-protocol-version: 2025-06-18"];
    assert_mentions(&bridge.next_call().await.head, &headers);
}

fn get(id: u64) -> Value {
    let mut get = message("tools/call", json!({"name": "get", "arguments": {"ids": "long"}}));
    get["id"] = id.into();
    get
}

fn cancel(id: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

/// A running bridge whose gateway is the test, which so decides when each call ends.
struct Bridge {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
    gateway: TcpListener,
}

/// A request that has reached the gateway.
struct HeldCall {
    id: u64,
    /// The request line and the headers.
    head: String,
    stream: BufReader<TcpStream>,
}

impl Bridge {
    async fn start() -> Self {
        let gateway = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", gateway.local_addr().unwrap());
        let mut child = Client::new(url).with_token("any").cli(&["mcp"]).spawn();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers, gateway }
    }

    async fn send(&mut self, message: Value) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn next_call(&self) -> HeldCall {
        let accepted = timeout(PATIENCE, self.gateway.accept()).await.expect("a call arrives");
        let mut stream = BufReader::new(accepted.unwrap().0);
        // No header holds a brace, and the body is complete once it parses.
        let mut head = Vec::new();
        stream.read_until(b'{', &mut head).await.unwrap();
        let head = String::from_utf8(head).unwrap();
        let mut body = b"{".to_vec();
        loop {
            assert_ne!(stream.read_until(b'}', &mut body).await.unwrap(), 0);
            if let Ok(message) = serde_json::from_slice::<Value>(&body) {
                return HeldCall { id: message["id"].as_u64().unwrap(), head, stream };
            }
        }
    }

    /// The next line of stdout, or `None` once the bridge has ended.
    async fn next_answer(&mut self) -> Option<Value> {
        let line = timeout(PATIENCE, self.answers.next_line()).await.expect("an answer arrives");
        line.unwrap().map(|line| serde_json::from_str(&line).unwrap())
    }
}

impl HeldCall {
    async fn succeed(self) {
        let body = json!({"jsonrpc": "2.0", "id": self.id, "result": {}}).to_string();
        self.answer("200 OK", &body).await;
    }

    async fn answer(mut self, status: &str, body: &str) {
        let answer = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
        self.stream.write_all(answer.as_bytes()).await.unwrap();
    }
}
