//! A regular file that a script has open.

use super::{Failure, Files, Result, Stat};
use crate::cache::Pack;
use crate::sandbox::{Reservation, Stop};
use cap_fs_ext::SystemTimeSpec;
use rustix::io::Errno;
use std::fs::{File, FileTimes};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub(crate) enum OpenFile {
    Disk(DiskFile),
    Packed { pack: Arc<Pack>, offset: u64, stat: Stat },
}

pub(crate) struct DiskFile {
    files: Arc<Files>,
    file: File,
    /// How far the file can be written without being charged; `None` if it is read-only.
    paid_for: Option<AtomicU64>,
    /// The path to report, until the first write has.
    unreported: Mutex<Option<(PathBuf, Reservation)>>,
    is_in_home: bool,
    /// Why a stream's last write failed. libc drops that, so engines ask for it with a sync.
    failed_write: Mutex<Option<Errno>>,
}

impl OpenFile {
    pub(in crate::sandbox) fn to_read(files: Arc<Files>, file: File) -> Result<Self> {
        let (paid_for, unreported, is_in_home, failed_write) = Default::default();
        Self::counted(DiskFile { files, file, paid_for, unreported, is_in_home, failed_write })
    }

    pub(super) fn to_write(
        files: Arc<Files>,
        file: File,
        size: u64,
        is_in_home: bool,
        report_as: Option<PathBuf>,
    ) -> Result<Self> {
        let held = files.budget().reserve(report_as.as_ref().map_or(0, PathBuf::capacity))?;
        let (unreported, failed_write) = (report_as.map(|path| (path, held)).into(), None.into());
        Self::counted(DiskFile {
            files,
            file,
            paid_for: Some(size.into()),
            unreported,
            is_in_home,
            failed_write,
        })
    }

    /// Descriptors are the process's, so one run must not take them all.
    fn counted(file: DiskFile) -> Result<Self> {
        let limit = file.files.ledger.max_open_files;
        if file.files.ledger.open_files.fetch_add(1, Relaxed) >= limit {
            return Err(Stop::Crash(format!("the script has more than {limit} files open at once")).into());
        }
        Ok(Self::Disk(file))
    }

    pub(super) fn on_disk(&self) -> Option<&File> {
        if let Self::Disk(disk) = self { Some(&disk.file) } else { None }
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.writable().is_ok()
    }

    pub(crate) fn stat(&self) -> Result<Stat> {
        match self {
            Self::Disk(disk) => Ok(cap_std::fs::Metadata::from_file(&disk.file)?.into()),
            Self::Packed { stat, .. } => Ok(stat.clone()),
        }
    }

    /// Empty at the end of the file.
    pub(crate) fn read_at(&self, position: u64, length: usize) -> Result<Vec<u8>> {
        let (file, start, size) = match self {
            Self::Disk(disk) => {
                disk.files.budget().check_time()?;
                // Spares a large request for a small file from clearing a large buffer.
                let size = if length > 256 << 10 { disk.file.metadata()?.len() } else { u64::MAX };
                (&disk.file, position, size)
            }
            Self::Packed { pack, offset, stat } => (pack.file(), offset.saturating_add(position), stat.size),
        };
        let mut bytes = vec![0; size.saturating_sub(position).min(length as u64) as usize];
        if !bytes.is_empty() {
            let read = file.read_at(&mut bytes, start)?;
            bytes.truncate(read);
        }
        Ok(bytes)
    }

    pub(crate) fn write_at(&self, position: u64, bytes: &[u8]) -> Result<()> {
        let file = self.extend_to(position.saturating_add(bytes.len() as u64))?;
        Ok(file.write_all_at(bytes, position)?)
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<()> {
        let (disk, _) = self.writable()?;
        disk.about_to_write(bytes.len() as u64)?;
        // With O_APPEND the kernel finds the end, so that runs which share a log lose nothing.
        let flags = rustix::fs::fcntl_getfl(&disk.file)?;
        rustix::fs::fcntl_setfl(&disk.file, flags | rustix::fs::OFlags::APPEND)?;
        let written = std::io::Write::write_all(&mut &disk.file, bytes);
        rustix::fs::fcntl_setfl(&disk.file, flags)?;
        Ok(written?)
    }

    pub(crate) fn set_size(&self, size: u64) -> Result<()> {
        Ok(self.extend_to(size)?.set_len(size)?)
    }

    pub(crate) fn set_times(
        &self,
        accessed: Option<SystemTimeSpec>,
        modified: Option<SystemTimeSpec>,
    ) -> Result<()> {
        let time = |time| match time {
            SystemTimeSpec::SymbolicNow => std::time::SystemTime::now(),
            SystemTimeSpec::Absolute(time) => time.into_std(),
        };
        let times = accessed.into_iter().fold(FileTimes::new(), |times, at| times.set_accessed(time(at)));
        let times = modified.map_or(times, |at| times.set_modified(time(at)));
        Ok(self.writable()?.0.file.set_times(times)?)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        let Ok((disk, _)) = self.writable() else { return Ok(()) };
        disk.files.budget().check_time()?;
        if let Some(cause) = disk.failed_write.lock().unwrap().take() {
            return Err(cause.into());
        }
        Ok(disk.file.sync_all()?)
    }

    /// Makes the next sync fail for the same cause.
    pub(super) fn note_failed_write(&self, failure: &Failure) {
        if let (Self::Disk(disk), Failure::Io(error)) = (self, failure) {
            *disk.failed_write.lock().unwrap() = Errno::from_io_error(error);
        }
    }

    /// Charges by the end offset, so that a seek or a sparse file gains nothing.
    fn extend_to(&self, end: u64) -> Result<&File> {
        let (disk, paid_for) = self.writable()?;
        disk.about_to_write(end.saturating_sub(paid_for.load(Relaxed)))?;
        paid_for.fetch_max(end, Relaxed);
        Ok(&disk.file)
    }

    fn writable(&self) -> Result<(&DiskFile, &AtomicU64)> {
        match self {
            Self::Disk(disk @ DiskFile { paid_for: Some(paid_for), .. }) => Ok((disk, paid_for)),
            _ => Err(Errno::BADF.into()),
        }
    }
}

impl DiskFile {
    fn about_to_write(&self, growth: u64) -> Result<()> {
        self.files.budget().check_time()?;
        self.files.charge(self.is_in_home, growth)?;
        if let Some((path, _)) = self.unreported.lock().unwrap().take() {
            self.files.ledger.changes.lock().unwrap().touch(&path, true)?;
        }
        Ok(())
    }
}

impl Drop for DiskFile {
    fn drop(&mut self) {
        self.files.ledger.open_files.fetch_sub(1, Relaxed);
    }
}
