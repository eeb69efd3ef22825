//! What an operating system would give a shell: processes, pipes, files and a clock.

mod allocator;
pub(crate) mod channel;
pub(crate) mod clock;
mod empty_path;
pub(crate) mod exchange;
pub(crate) mod files;
pub(crate) mod modes;
pub(crate) mod pipe;
pub(crate) mod process;
pub(crate) mod replace;
pub(crate) mod stream;
pub(crate) mod tasks;
mod write;
