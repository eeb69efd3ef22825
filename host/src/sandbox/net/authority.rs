//! Lets the host answer a jailed program's TLS for the hosts that have a secret, so as to put it in.
//!
//! The authority is made for one run and trusted only in its jail. Its key is dropped once it has signed.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use url::Host;

pub(in crate::sandbox) struct Authority {
    /// In PEM.
    pub certificate: String,
    pub acceptor: TlsAcceptor,
}

impl Authority {
    pub(super) fn for_hosts<'a>(
        hosts: impl Iterator<Item = &'a Host>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut root = CertificateParams::default();
        root.distinguished_name.push(DnType::CommonName, "skillcell, for one run");
        root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;

        let names = hosts.map(|host| host.to_string().replace(['[', ']'], ""));
        let mut server = CertificateParams::new(Vec::from_iter(names))?;
        server.distinguished_name.push(DnType::CommonName, "skillcell");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python requires it from 3.13 on.
        server.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let chain = vec![server.signed_by(&key, &root)?.der().clone()];

        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let mut config = ServerConfig::builder_with_provider(crate::tls::provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self { certificate: root.pem(), acceptor: Arc::new(config).into() })
    }
}
