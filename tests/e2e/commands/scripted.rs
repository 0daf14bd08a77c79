//! A server that gives prepared answers, for what no sound gateway does on demand.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

pub(crate) struct Scripted {
    pub(crate) url: String,
    /// The head of each request, in lowercase.
    heads: Arc<Mutex<Vec<String>>>,
}

/// An answer with this status line, which further header lines may follow.
pub(crate) fn answer(head: &str, body: &str) -> String {
    let length = body.len();
    format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

impl Scripted {
    /// Gives each answer to one connection, in order. An empty one hangs up.
    pub(crate) async fn start(answers: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
        let url = format!("http://{}", listener.local_addr().expect("it has an address"));
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let recorded = heads.clone();
        tokio::spawn(async move {
            for answer in answers {
                let mut stream = BufReader::new(listener.accept().await?.0);
                let head = read_request(&mut stream).await?;
                recorded.lock().push(head);
                stream.write_all(answer.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
        Self { url, heads }
    }

    /// One header of each request so far.
    pub(crate) fn received(&self, name: &str) -> Vec<Option<String>> {
        self.heads.lock().iter().map(|head| header(head, name).map(Into::into)).collect()
    }
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> std::io::Result<String> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let head = head.to_lowercase();
    let length = header(&head, "content-length").and_then(|length| length.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap_or(0)]).await?;
    Ok(head)
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}
