//! How slowly a client may send a body or take a reply.

use std::time::Duration;

use tokio::time::Instant;

/// Well below any real link. Without it, a byte now and then would hold a seat for ever.
const MIN_BYTES_PER_SECOND: f64 = 1024.0;

/// The deadline of a transfer. Bytes push it back, but never further than `timeout` from now.
pub(super) struct Pace {
    timeout: Duration,
    pub(super) deadline: Instant,
}

impl Pace {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { timeout, deadline: Instant::now() + timeout }
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / MIN_BYTES_PER_SECOND);
        self.deadline = (self.deadline + earned).min(Instant::now() + self.timeout);
    }
}
