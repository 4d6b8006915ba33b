//! Certificates, for `wss://`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_rustls::rustls::crypto::{CryptoProvider, ring};
use futures_rustls::rustls::pki_types::pem::{self, PemObject};
use futures_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use futures_rustls::rustls::{self, ClientConfig, RootCertStore, ServerConfig};
use futures_rustls::{TlsAcceptor, TlsConnector};

use crate::Error;
use crate::system::lock;

/// A server's certificate chain and its private key. Clones share what [`reload`](Self::reload)
/// reads.
#[derive(Clone)]
pub struct Certificate {
    chain_file: PathBuf,
    key_file: PathBuf,
    acceptor: Arc<Mutex<TlsAcceptor>>,
}

impl Certificate {
    /// Reads two PEM files. The chain begins with the server's own certificate.
    pub fn load(chain_file: impl AsRef<Path>, key_file: impl AsRef<Path>) -> Result<Self, Error> {
        let (chain_file, key_file) = (chain_file.as_ref(), key_file.as_ref());
        let acceptor = Arc::new(Mutex::new(read(chain_file, key_file)?));
        Ok(Self { chain_file: chain_file.into(), key_file: key_file.into(), acceptor })
    }

    /// Reads the files again, for the connections to come. After an error the old ones still hold.
    pub fn reload(&self) -> Result<(), Error> {
        *lock(&self.acceptor) = read(&self.chain_file, &self.key_file)?;
        Ok(())
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        lock(&self.acceptor).clone()
    }
}

fn read(chain_file: &Path, key_file: &Path) -> Result<TlsAcceptor, Error> {
    let unread = |path: &Path, wanted, cause| {
        let cause = match cause {
            pem::Error::Io(cause) => cause,
            pem::Error::NoItemsFound => io::Error::other(format!("it holds no {wanted} in PEM")),
            cause => io::Error::other(cause),
        };
        Error::Tls(path.into(), cause)
    };
    let chain = CertificateDer::pem_file_iter(chain_file)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(|cause| unread(chain_file, "certificate", cause))?;
    let key = PrivateKeyDer::from_pem_file(key_file)
        .map_err(|cause| unread(key_file, "private key", cause))?;
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|cause| Error::Tls(key_file.into(), io::Error::other(cause)))?;
    Ok(Arc::new(config).into())
}

pub(super) fn connector() -> Result<TlsConnector, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}

#[allow(
    deprecated,
    reason = "it lacks post-quantum key exchange, but datagrams are sealed already"
)]
fn provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}
