//! As much HTTP as a scraper and a browser need: one `GET` for each connection.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use smol::future::or;
use smol::io::{AsyncReadExt, AsyncWriteExt};
use smol::lock::Semaphore;
use smol::{Async, LocalExecutor, Timer};

/// Further ones wait in the system's backlog.
const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST: usize = 16 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(50);
/// Whatever a name may hold, no script runs and nothing is fetched.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

#[derive(Debug, PartialEq)]
pub(super) struct Response {
    status: &'static str,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub(super) fn ok(content_type: &'static str, body: String) -> Self {
        Self { status: "200 OK", content_type, body }
    }

    pub(super) fn plain(status: &'static str, line: &str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{line}\n") }
    }

    fn head(&self) -> String {
        let Self { status, content_type, body } = self;
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\
             Content-Security-Policy: {POLICY}\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\n\
             Connection: close\r\n\r\n",
            body.len()
        )
    }
}

/// `route` is given each request's path and query.
pub(super) async fn serve(listener: &Async<TcpListener>, route: &impl Fn(&str) -> Response) {
    let places = Semaphore::new(MAX_CONNECTIONS);
    let tasks = LocalExecutor::new();
    let accept = async {
        loop {
            let place = places.acquire().await;
            let Ok((stream, _)) = listener.accept().await else {
                Timer::after(ACCEPT_RETRY).await;
                continue;
            };
            let exchange = async move {
                // A reader that has gone is no trouble of the server's.
                or(async { _ = answer(stream, route).await }, async {
                    _ = Timer::after(TIME_LIMIT).await
                })
                .await;
                drop(place);
            };
            tasks.spawn(exchange).detach();
        }
    };
    tasks.run(accept).await
}

async fn answer(mut stream: Async<TcpStream>, route: impl Fn(&str) -> Response) -> io::Result<()> {
    let (mut bytes, mut len) = (vec![0; MAX_REQUEST], 0);
    let (response, wants_body) = loop {
        let more = stream.read(&mut bytes[len..]).await?;
        len += more;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        let parsed = request.parse(&bytes[..len]);
        let response = match (parsed, request.method, request.path) {
            (Ok(httparse::Status::Partial), ..) if more > 0 && len < MAX_REQUEST => continue,
            (Ok(httparse::Status::Complete(_)), Some("GET" | "HEAD"), Some(target)) => {
                route(target)
            }
            (Ok(httparse::Status::Complete(_)), ..) => {
                Response::plain("405 Method Not Allowed", "use GET")
            }
            _ => Response::plain("400 Bad Request", "not an HTTP request of at most 16 KiB"),
        };
        break (response, request.method != Some("HEAD"));
    };
    let body = if wants_body { &response.body } else { "" };
    stream.write_all((response.head() + body).as_bytes()).await
}
