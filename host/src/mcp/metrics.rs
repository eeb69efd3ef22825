//! What the server has done, in Prometheus's text format.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::catalog::Catalog;

const BUCKETS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0];

#[derive(Debug, Default)]
pub(super) struct Metrics {
    succeeded: AtomicU64,
    failed: AtomicU64,
    cancelled: AtomicU64,
    in_progress: AtomicU64,
    buckets: [AtomicU64; BUCKETS.len() + 1],
    microseconds: AtomicU64,
    pub(super) connections: AtomicU64,
    pub(super) refused_requests: AtomicU64,
}

/// A call in progress. One that is dropped before it has a result counts as cancelled.
pub(super) struct Call {
    metrics: Arc<Metrics>,
    start: Instant,
    pub(super) is_error: Option<bool>,
}

impl Metrics {
    pub(super) fn start_call(self: &Arc<Self>) -> Call {
        self.in_progress.fetch_add(1, Relaxed);
        Call { metrics: Arc::clone(self), start: Instant::now(), is_error: None }
    }

    /// Ends a moment after the last call has, so that its reply is on its way.
    pub(super) async fn until_idle(&self) {
        loop {
            let is_idle = self.in_progress.load(Relaxed) == 0;
            tokio::time::sleep(Duration::from_millis(50)).await;
            if is_idle {
                return;
            }
        }
    }

    pub(super) fn render(&self, catalog: &Catalog) -> String {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: &[(String, f64)]| {
            _ = writeln!(text, "# HELP skillcell_{name} {help}\n# TYPE skillcell_{name} {kind}");
            for (suffix, value) in samples {
                _ = writeln!(text, "skillcell_{name}{suffix} {value}");
            }
        };
        let read = |counter: &AtomicU64| counter.load(Relaxed) as f64;
        let single = |value: f64| [(String::new(), value)];
        family("skills", "gauge", "Skills in the catalog.", &single(catalog.skills().len() as f64));
        family(
            "skill_errors",
            "gauge",
            "Problems that kept a skill from loading.",
            &single(catalog.errors().count() as f64),
        );
        family(
            "connections",
            "gauge",
            "Open sessions and stateless requests.",
            &single(read(&self.connections)),
        );
        family(
            "refused_requests_total",
            "counter",
            "HTTP requests refused for their host, origin, token, size or slowness, or for load.",
            &single(read(&self.refused_requests)),
        );
        family(
            "tool_calls_in_progress",
            "gauge",
            "Calls that are running or waiting.",
            &single(read(&self.in_progress)),
        );
        let results = [("ok", &self.succeeded), ("error", &self.failed), ("cancelled", &self.cancelled)];
        family(
            "tool_calls_total",
            "counter",
            "Finished calls.",
            &results.map(|(result, count)| (format!("{{result=\"{result}\"}}"), read(count))),
        );

        let (mut samples, mut count) = (Vec::new(), 0.0);
        for (bound, bucket) in
            BUCKETS.iter().map(f64::to_string).chain(["+Inf".to_owned()]).zip(&self.buckets)
        {
            count += read(bucket);
            samples.push((format!("_bucket{{le=\"{bound}\"}}"), count));
        }
        samples.extend([("_sum".to_owned(), read(&self.microseconds) / 1e6), ("_count".to_owned(), count)]);
        family("tool_call_duration_seconds", "histogram", "How long calls took, waiting included.", &samples);
        text
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let (metrics, elapsed) = (&self.metrics, self.start.elapsed());
        let result = match self.is_error {
            Some(false) => &metrics.succeeded,
            Some(true) => &metrics.failed,
            None => &metrics.cancelled,
        };
        result.fetch_add(1, Relaxed);
        metrics.buckets[BUCKETS.partition_point(|&bound| bound < elapsed.as_secs_f64())]
            .fetch_add(1, Relaxed);
        metrics.microseconds.fetch_add(elapsed.as_micros() as u64, Relaxed);
        metrics.in_progress.fetch_sub(1, Relaxed);
    }
}
