//! Replacing a file so that a failure, or the end of the run, never costs what it held.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::time::SystemTime;

use super::files;

/// What a file is to become.
pub(crate) struct Replacement<R> {
    pub(crate) content: R,
    pub(crate) length: u64,
    pub(crate) mode: u32,
    pub(crate) modified: Option<SystemTime>,
}

impl<'a> Replacement<&'a [u8]> {
    pub(crate) fn of_bytes(content: &'a [u8], mode: u32) -> Self {
        Self { content, length: content.len() as u64, mode, modified: None }
    }
}

impl Replacement<File> {
    pub(crate) fn of_file(path: &str, mode: u32) -> io::Result<Self> {
        let content = File::open(path)?;
        let metadata = content.metadata()?;
        Ok(Self { content, length: metadata.len(), mode, modified: metadata.modified().ok() })
    }
}

impl<R: Read> Replacement<R> {
    /// Writes a new file beside `path`, and renames it over `path` once it is whole.
    pub(crate) fn put(mut self, path: &str) -> io::Result<()> {
        let staged = staging_path(path);
        let mut file = match File::create_new(&staged) {
            // The file may be granted though its folder is not.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return self.overwrite(path),
            created => created?,
        };
        let mut fill = || {
            self.apply_mode(&staged)?;
            // A run that this takes past its disk limit ends here, with nothing written.
            file.set_len(self.length)?;
            io::copy(&mut self.content, &mut file)?;
            self.modified.map_or(Ok(()), |time| file.set_modified(time))?;
            fs::rename(&staged, path)
        };
        fill().inspect_err(|_| drop(fs::remove_file(&staged)))
    }

    /// For a file that is granted by itself. No old byte changes until the room for all is taken.
    fn overwrite(mut self, path: &str) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.content.read_to_end(&mut bytes)?;
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        let old_length = file.metadata()?.len();
        let (head, tail) = bytes.split_at(old_length.min(bytes.len() as u64) as usize);
        self.apply_mode(path)?;
        write_at_once(&file, tail, old_length).inspect_err(|_| drop(file.set_len(old_length)))?;
        write_at_once(&file, head, 0)?;
        file.set_len(bytes.len() as u64)?;
        self.modified.map_or(Ok(()), |time| file.set_modified(time))
    }

    /// Some disks have one mode for all files, and refuse to set even that.
    fn apply_mode(&self, path: &str) -> io::Result<()> {
        if files::mode(path) == self.mode & 0o777 { Ok(()) } else { files::set_mode(path, self.mode & 0o777) }
    }
}

/// An unused name beside `path`. The host knows this prefix, and reports no denial for it.
pub(crate) fn staging_path(path: &str) -> String {
    files::join(files::folder_name(path), &format!(".partial-write-{}", files::random_name(10)))
}

/// One call to the host, so that no limit can end the run halfway. `write` goes in pieces.
fn write_at_once(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    unsafe extern "C" {
        fn pwrite(descriptor: i32, bytes: *const u8, length: usize, offset: i64) -> isize;
    }
    // SAFETY: the pointer and the length are those of a slice.
    let written = unsafe { pwrite(file.as_raw_fd(), bytes.as_ptr(), bytes.len(), offset as i64) };
    // The host writes all or fails.
    if written < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
