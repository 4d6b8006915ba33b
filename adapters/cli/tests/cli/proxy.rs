//! The proxy in front of a server that is not FDSync's.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};

use crate::kit::*;

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 8000];
    let (len, from) = socket.recv_from(&mut buffer).unwrap();
    (buffer[..len].to_vec(), from)
}

fn proxy_to(server: &UdpSocket, folder: &str, flags: &str) -> (Process, String) {
    Folder::new(folder).listen(&format!("proxy --to {} {flags}", server.local_addr().unwrap()))
}

#[test]
fn each_client_gets_its_own_answers_whole() {
    let server = socket();
    let (_proxy, address) = proxy_to(&server, "answers", "--rtt-ms 20");
    let clients = Vec::from_iter((0..20).map(|number| (socket(), vec![number; 5000])));
    for (client, message) in &clients {
        client.send_to(message, &address).unwrap();
        let (heard, from) = receive(&server);
        server.send_to(&heard, from).unwrap();
    }
    for (client, message) in &clients {
        assert_eq!(&receive(client).0, message);
    }
}

#[test]
fn a_full_proxy_takes_a_new_client_once_another_is_idle() {
    let (server, ann, bob) = (socket(), socket(), socket());
    let (mut proxy, address) = proxy_to(&server, "full", "--max-clients 1 --idle-seconds 2");
    ann.send_to(b"ann", &address).unwrap();
    bob.send_to(b"too soon", &address).unwrap();
    assert_eq!(receive(&server).0, b"ann");
    server.set_nonblocking(true).unwrap();
    wait_until(|| bob.send_to(b"bob", &address).is_ok() && server.peek(&mut [0; 8]).is_ok());
    assert_eq!(receive(&server).0, b"bob");
    let warning = BufReader::new(proxy.0.stderr.as_mut().unwrap()).lines().next();
    assert!(warning.unwrap().unwrap().ends_with("--max-clients is 1"));
}
