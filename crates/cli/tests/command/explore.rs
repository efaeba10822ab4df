//! `explore` as a command. Its answers are tested in its own crate.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use crate::Scratch;

/// Ends the server even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn first_line(reader: impl std::io::Read) -> String {
    BufReader::new(reader).lines().next().unwrap().unwrap()
}

#[test]
fn the_first_line_is_the_address_of_the_page() {
    let scratch = Scratch::new();
    let mut command = scratch.command("explore --no-open");
    let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let address = first_line(server.0.stdout.take().unwrap());
    let host = address.strip_prefix("http://").unwrap().trim_end_matches('/');
    assert!(host.starts_with("127.0.0.1:"), "{address}");
    let mut connection = TcpStream::connect(host).unwrap();
    write!(connection, "GET / HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
    assert_eq!(first_line(connection), "HTTP/1.1 200 OK");
}

#[test]
fn a_port_that_cannot_be_used_is_refused() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let scratch = Scratch::new();
    scratch.refuses(&format!("explore --no-open --port {port}"), &format!("listen on port {port}"));
    scratch.refuses("explore --no-open --port 70000", "70000");
}
