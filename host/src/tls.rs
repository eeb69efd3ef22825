//! The cryptography behind HTTPS, for scripts' requests and the agent's alike.

#[expect(deprecated, reason = "the alternative, aws-lc, adds minutes of C to every build")]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// An embedder that has installed a provider keeps it.
pub(crate) fn choose_provider() {
    drop(provider().install_default());
}
