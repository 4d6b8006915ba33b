//! `serve --ws` with TLS.

use crate::kit::*;

pub(crate) fn certify(folder: &Folder, name: &str) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    folder.write(&format!("{name}.pem"), made.cert.pem());
    folder.write(&format!("{name}.key"), made.signing_key.serialize_pem());
}

#[test]
fn a_player_over_wss_agrees_with_one_over_udp_and_a_strange_certificate_is_named() {
    let folder = Folder::new("wss");
    ["own", "other"].into_iter().for_each(|name| certify(&folder, name));
    let server =
        folder.serve(&format!("{LOCAL} --ws 127.0.0.1:0 --tls-cert own.pem --tls-key own.key"));
    let play = |user: &str, server: &str, roots: &str| {
        let own = format!("--user {user} --hash-log {user} --server {server} --bot {}", user.len());
        let mut command = folder.command(&format!(
            "play --headless --json --key-file key --room den --frames 90 {own}"
        ));
        Process(command.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR").spawn().unwrap())
    };
    let wary = play("wary", &server.ws, "other.pem");
    for player in [play("udp", &server.udp, "own.pem"), play("secure", &server.ws, "own.pem")] {
        assert_eq!(player.finish().json()["frames"], 90);
    }
    assert_eq!(folder.read("udp"), folder.read("secure"));
    wary.finish().assert_error(1, "invalid peer certificate");
}

#[test]
fn a_certificate_that_cannot_be_used_is_named() {
    let folder = Folder::new("certificates");
    ["own", "other"].into_iter().for_each(|name| certify(&folder, name));
    for (cert, key, cause) in [
        ("absent.pem", "own.key", "\"absent.pem\" for TLS"),
        ("own.key", "own.key", "no certificate"),
        ("own.pem", "own.pem", "no private key"),
        ("own.pem", "other.key", "KeyMismatch"),
    ] {
        let line = format!("serve {LOCAL} --ws 127.0.0.1:0 --tls-cert {cert} --tls-key {key}");
        folder.run(&line).assert_error(1, cause);
    }
}
