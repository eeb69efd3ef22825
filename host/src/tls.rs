//! The cryptography behind HTTPS, for scripts' requests and the agent's alike.

/// An embedder that has installed a provider keeps it.
#[expect(deprecated, reason = "the alternative, aws-lc, adds minutes of C to every build")]
pub(crate) fn choose_provider() {
    drop(rustls::crypto::ring::default_provider().install_default());
}
