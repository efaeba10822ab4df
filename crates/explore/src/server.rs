//! HTTP: who is answered, and at which paths.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::json;
use tiny_http::{Header, Method, Request, Response, Server};

use crate::answer::Answer;
use crate::curves::{LastPinned, Scene};
use crate::settings::Query;
use crate::{Error, Refusal, filters, page, simulation};

const TEXT: &str = "text/plain; charset=utf-8";

/// Sent with every reply. The policy lets the page load nothing from elsewhere; the figures carry
/// their dark colours in a style element of their own.
const HEADERS: [(&str, &str); 3] = [
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
    (
        "Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    ),
];

/// A server that is listening on the loopback interface.
pub struct Explorer {
    server: Server,
    site: Arc<Site>,
}

impl Explorer {
    /// Listens on `port` of 127.0.0.1, or on a free one if that is 0.
    ///
    /// # Errors
    /// [`Error::Listening`], or [`Error::Serving`] if no thread can be started.
    pub fn bind(port: u16) -> Result<Self, Error> {
        let (server, port) = listen(port).map_err(|cause| Error::Listening { port, cause })?;
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let simulations = ThreadPoolBuilder::new()
            .num_threads((cores - 1).max(1))
            .build()
            .map_err(|cause| Error::Serving(io::Error::other(cause)))?;
        let site = Site { port, simulations, last_pinned: LastPinned::default() };
        Ok(Self { server, site: Arc::new(site) })
    }

    /// The page's address.
    pub fn address(&self) -> String {
        self.site.address()
    }

    /// Answers requests, each on a thread of its own, until the process ends.
    ///
    /// # Errors
    /// [`Error::Serving`].
    pub fn serve(self) -> Result<(), Error> {
        loop {
            let request = self.server.recv().map_err(Error::Serving)?;
            let site = Arc::clone(&self.site);
            // A reply fails only if the browser has hung up, which it is free to do.
            thread::Builder::new().spawn(move || site.respond(request)).map_err(Error::Serving)?;
        }
    }
}

fn listen(port: u16) -> Result<(Server, u16), Box<dyn std::error::Error + Send + Sync>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    // Connections inherit this. Without it a reply's last packet can wait 40 ms for an ACK.
    socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
    let port = listener.local_addr()?.port();
    Ok((Server::from_listener(listener, None)?, port))
}

enum Reply {
    Whole { status: u16, media_type: &'static str, body: String },
    Simulation(Box<Scene>),
}

impl Reply {
    fn new(media_type: &'static str, body: impl Into<String>) -> Self {
        Self::Whole { status: 200, media_type, body: body.into() }
    }

    fn answer(answer: &Answer) -> Self {
        Self::new("application/json", json!(answer).to_string())
    }

    fn refusal(status: u16, cause: impl Into<String>) -> Self {
        Self::Whole { status, media_type: TEXT, body: cause.into() }
    }
}

struct Site {
    port: u16,
    /// Simulations have threads of their own, and leave a core free, so the theory never queues
    /// behind one.
    simulations: ThreadPool,
    last_pinned: LastPinned,
}

impl Site {
    fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    fn respond(&self, request: Request) -> io::Result<()> {
        match self.reply(&request) {
            Reply::Whole { status, media_type, body } => {
                let mut response = Response::from_data(body).with_status_code(status);
                let own = [("Content-Type", media_type), ("Allow", "GET")];
                for (name, value) in HEADERS.into_iter().chain(own) {
                    let header = Header::from_bytes(name, value);
                    response.add_header(header.map_err(|()| io::ErrorKind::InvalidInput)?);
                }
                request.respond(response)
            }
            Reply::Simulation(scene) => {
                // A `Response` would hold each line back until its buffer is full.
                let mut connection = request.into_writer();
                write!(connection, "HTTP/1.1 200 OK\r\n")?;
                let own = [("Content-Type", "application/jsonl"), ("Transfer-Encoding", "chunked")];
                for (name, value) in HEADERS.into_iter().chain(own) {
                    write!(connection, "{name}: {value}\r\n")?;
                }
                write!(connection, "\r\n")?;
                let mut body = chunked_transfer::Encoder::new(Unbuffered(connection));
                simulation::stream(*scene, &self.simulations, &mut body)
            }
        }
    }

    fn reply(&self, request: &Request) -> Reply {
        let header = |name: &'static str| -> Vec<&str> {
            let named = request.headers().iter().filter(|header| header.field.equiv(name));
            named.map(|header| header.value.as_str()).collect()
        };
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        // Another site's name can be made to resolve to the loopback interface.
        if !matches!(header("Host")[..], [host] if self.is_own(host)) {
            return Reply::refusal(403, format!("the Host must be that of {}", self.address()));
        }
        // Another site may link to the page, but may not set the solvers to work.
        let foreign = |site: &&str| !matches!(*site, "same-origin" | "none");
        if path != "/" && header("Sec-Fetch-Site").iter().any(foreign) {
            return Reply::refusal(403, "only the explorer's own page may ask for this");
        }
        if *request.method() != Method::Get {
            return Reply::refusal(405, "only GET is answered");
        }
        self.route(path, query).unwrap_or_else(|refusal| match refusal {
            Refusal::Setting(cause) => Reply::refusal(400, cause),
            Refusal::Solver(_) | Refusal::Drawing(_) => Reply::refusal(500, refusal.to_string()),
        })
    }

    fn is_own(&self, host: &str) -> bool {
        // A browser leaves out HTTP's default port.
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
            && port == self.port.to_string()
    }

    fn route(&self, path: &str, query: &str) -> Result<Reply, Refusal> {
        let scene = || Scene::new(Query::parse(query)?, &self.last_pinned);
        Ok(match path {
            "/" => Reply::new("text/html; charset=utf-8", page::html()?),
            "/page.css" => Reply::new("text/css; charset=utf-8", page::STYLE),
            "/page.js" => Reply::new("text/javascript; charset=utf-8", page::SCRIPT),
            "/icon.svg" => Reply::new("image/svg+xml", page::ICON),
            "/api/alive" => Reply::new(TEXT, "yes"),
            "/api/filters" => Reply::answer(&filters::answer(Query::parse(query)?)?),
            "/api/curves" => Reply::answer(&scene()?.answer()?),
            "/api/simulation" => Reply::Simulation(Box::new(scene()?)),
            _ => Reply::refusal(404, "there is nothing at this path"),
        })
    }
}

/// Passes each write on at once. The chunked encoder does not flush the writer under it.
struct Unbuffered<W>(W);

impl<W: Write> Write for Unbuffered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.0.flush()?;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
