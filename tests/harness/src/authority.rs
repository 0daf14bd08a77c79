//! A certificate authority that lasts for one test.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use crate::Scratch;

/// An authority that nothing else trusts.
pub struct Authority {
    /// The path of its PEM certificate.
    pub certificate: String,
    issuer: Issuer<'static, KeyPair>,
    dir: Scratch,
}

/// The paths of a PEM certificate and its key.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    /// Issues a certificate, good for a server or a client, to `host`: a name or an address.
    pub fn issue(&self, host: &str) -> Identity {
        let key = KeyPair::generate().expect("a key can be generated");
        let parameters = CertificateParams::new([host.to_owned()]).expect("the host is valid");
        let certificate = parameters.signed_by(&key, &self.issuer).expect("the authority signs");
        Identity {
            certificate: save(&self.dir, &certificate.pem()),
            key: save(&self.dir, &key.serialize_pem()),
        }
    }
}

impl Default for Authority {
    fn default() -> Self {
        let (dir, key) = (Scratch::default(), KeyPair::generate().expect("a key can be generated"));
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, "Test authority");
        let certificate = parameters.self_signed(&key).expect("the authority signs");
        Self {
            certificate: save(&dir, &certificate.pem()),
            issuer: Issuer::new(parameters, key),
            dir,
        }
    }
}

fn save(dir: &Scratch, pem: &str) -> String {
    let path = dir.path().join(format!("{:x}.pem", rand::random::<u64>()));
    fs::write(&path, pem).expect("the folder is writable");
    path.display().to_string()
}
