//! `wasi:filesystem` over [`Files`](super::Files), in place of wasmtime's own.
//!
//! Implementing the whole trait means that no method can go unguarded. The bindings name
//! wasmtime's resource types, so handles are cast to and from ours by their index.

use super::read::Listed;
use super::streams::FileStream;
use super::walk::names_a_folder;
use super::{Failure, Kind, OpenFile, Stat, WriteOptions};
use crate::conventions::descriptor_named;
use crate::sandbox::Reservation;
use crate::sandbox::channels::{CHUNK, Channel, Device, SharedFile, WasiStream};
use crate::sandbox::instance::Guest;
use cap_fs_ext::SystemTimeSpec;
use std::collections::btree_map;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types::ErrorCode};
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Advice, Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<Descriptor>;

pub(in crate::sandbox) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

enum Handle {
    /// Only a name: it holds no descriptor, and every use is checked afresh.
    Folder {
        path: PathBuf,
        _held: Reservation,
    },
    File(Arc<OpenFile>),
    /// A device, or a descriptor that was opened by its name in `/dev`.
    Channel(Channel),
}

struct Listing {
    /// The handle that it was made from.
    folder: u32,
    entries: btree_map::IntoIter<String, Listed>,
    _held: Reservation,
}

impl From<Failure> for FsError {
    fn from(failure: Failure) -> Self {
        match failure {
            // wasmtime would call these three I/O errors.
            Failure::Io(error) => match error.kind() {
                std::io::ErrorKind::CrossesDevices => ErrorCode::CrossDevice.into(),
                std::io::ErrorKind::QuotaExceeded => ErrorCode::Quota.into(),
                std::io::ErrorKind::ReadOnlyFilesystem => ErrorCode::ReadOnly.into(),
                _ => error.into(),
            },
            Failure::Stop(stop) => FsError::trap(stop),
        }
    }
}

impl Guest {
    fn handle(&self, fd: &Fd) -> FsResult<&Handle> {
        Ok(self.table.get(&Resource::new_borrow(fd.rep()))?)
    }

    /// The file that the program last asked about, as something that it can pass on.
    pub(in crate::sandbox) fn last_examined(&self, position: u64, appends: bool) -> super::Result<Channel> {
        match self.handle(&Resource::new_borrow(self.examined.handle)) {
            Ok(Handle::File(file)) => {
                Ok(Channel::File(SharedFile::new(file.clone(), position, appends, self.files().budget())))
            }
            Ok(Handle::Channel(channel)) => Ok(channel.clone()),
            _ => Err(rustix::io::Errno::BADF.into()),
        }
    }

    /// `None` unless the path names a device or a descriptor.
    fn channel_at(&self, path: &Path) -> Option<FsResult<Channel>> {
        let device = match path.strip_prefix("/dev").ok()?.to_str()? {
            "null" => Device::Null,
            "zero" => Device::Zero,
            "random" | "urandom" => Device::Random,
            _ => {
                let channel = self.running().descriptors.get(descriptor_named(path.to_str()?)?);
                return Some(channel.map_err(|_| ErrorCode::NoEntry.into()));
            }
        };
        Some(Ok(Channel::Device(device)))
    }

    fn folder_handle(&self, path: PathBuf) -> Result<Handle, crate::sandbox::Stop> {
        Ok(Handle::Folder { _held: self.files().budget().reserve(path.capacity())?, path })
    }

    fn file(&self, fd: &Fd) -> FsResult<&Arc<OpenFile>> {
        match self.handle(fd)? {
            Handle::File(file) => Ok(file),
            Handle::Folder { .. } => Err(ErrorCode::IsDirectory.into()),
            Handle::Channel(Channel::File(shared)) => Ok(&shared.file),
            Handle::Channel(_) => Err(ErrorCode::InvalidSeek.into()),
        }
    }

    fn path(&self, fd: &Fd, relative: &str) -> FsResult<PathBuf> {
        match self.handle(fd)? {
            _ if relative.is_empty() => Err(ErrorCode::NoEntry.into()),
            Handle::Folder { path, .. } => Ok(path.join(relative)),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    fn stat_path(&self, path: &Path, flags: PathFlags) -> FsResult<Stat> {
        if let Some(channel) = self.channel_at(path) {
            return stat_channel(&channel?);
        }
        if path == Path::new("/dev") {
            return Ok(Stat::invented(path, Kind::Folder, 0));
        }
        let names_a_folder = names_a_folder(path);
        match self.files().stat(path, names_a_folder || follows(flags))?.1 {
            stat if names_a_folder && stat.kind != Kind::Folder => Err(ErrorCode::NotDirectory.into()),
            stat => Ok(stat),
        }
    }

    fn require_folder(&self, path: &Path) -> FsResult<()> {
        match self.stat_path(path, PathFlags::empty())?.kind {
            Kind::Folder => Ok(()),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    fn stat_handle(&self, fd: &Fd) -> FsResult<Stat> {
        match self.handle(fd)? {
            Handle::Folder { path, .. } => self.stat_path(path, PathFlags::empty()),
            Handle::File(file) => Ok(file.stat()?),
            Handle::Channel(channel) => stat_channel(channel),
        }
    }

    fn open(&self, path: &Path, follow: bool, how: OpenFlags, access: DescriptorFlags) -> FsResult<Handle> {
        if let Some(channel) = self.channel_at(path) {
            return Ok(Handle::Channel(channel?));
        }
        let writes = access.contains(DescriptorFlags::WRITE)
            || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let names_a_folder = names_a_folder(path);
        if writes && !how.contains(OpenFlags::DIRECTORY) {
            if names_a_folder {
                return Err(ErrorCode::IsDirectory.into());
            }
            let options = WriteOptions {
                follow,
                read: access.contains(DescriptorFlags::READ),
                create: how.contains(OpenFlags::CREATE),
                exclusive: how.contains(OpenFlags::EXCLUSIVE),
                truncate: how.contains(OpenFlags::TRUNCATE),
            };
            return Ok(Handle::File(Arc::new(self.files().open_to_write(path, options)?)));
        }
        let (place, stat) = self.files().find(path, follow || names_a_folder)?;
        match stat.kind {
            Kind::Folder => Ok(self.folder_handle(place.path).map_err(FsError::trap)?),
            Kind::Link => Err(ErrorCode::Loop.into()),
            _ if names_a_folder || how.contains(OpenFlags::DIRECTORY) => Err(ErrorCode::NotDirectory.into()),
            _ => Ok(Handle::File(Arc::new(self.files().open_found(&place, stat)?))),
        }
    }

    fn output(&mut self, fd: &Fd, position: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = match self.handle(fd)? {
            Handle::Channel(channel) => Box::new(WasiStream::of(channel.clone())),
            Handle::File(file) if file.is_writable() => Box::new(FileStream { file: file.clone(), position }),
            _ => return Err(ErrorCode::BadDescriptor.into()),
        };
        Ok(self.table.push(stream)?)
    }
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let preopens = self.running().preopens.clone().into_iter();
        preopens
            .map(|(name, path)| {
                Ok((Resource::new_own(self.table.push(self.folder_handle(path)?)?.rep()), name))
            })
            .collect()
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<types::ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<types::ErrorCode>> {
        let error = self.table.get(&error)?.downcast_ref::<std::io::Error>();
        Ok(error.map(|error| ErrorCode::from(error).into()))
    }
}

impl types::HostDescriptor for Guest {
    fn open_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        let handle = self.open(&self.path(&fd, &path)?, follows(flags), how, access)?;
        Ok(Resource::new_own(self.table.push(handle)?.rep()))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete::<Handle>(Resource::new_own(fd.rep()))?;
        Ok(())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = match self.handle(&fd)? {
            Handle::Channel(channel) => Box::new(WasiStream::of(channel.clone())),
            _ => Box::new(FileStream { file: self.file(&fd)?.clone(), position: Some(offset) }),
        };
        Ok(self.table.push(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, None)
    }

    fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.file(&fd)?.read_at(offset, length.min(CHUNK as u64) as usize)?;
        let at_end = bytes.is_empty() && length > 0;
        Ok((bytes, at_end))
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&fd)?.write_at(offset, &bytes)?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(self.file(&fd)?.set_size(size)?)
    }

    fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn sync(&mut self, fd: Fd) -> FsResult<()> {
        self.file(&fd).map_or(Ok(()), |file| Ok(file.sync()?))
    }

    fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd)
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ
            | match self.handle(&fd)? {
                Handle::Folder { .. } => DescriptorFlags::MUTATE_DIRECTORY,
                Handle::File(file) if !file.is_writable() => DescriptorFlags::empty(),
                _ => DescriptorFlags::WRITE,
            })
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(self.stat_handle(&fd)?.kind.into())
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.examined.handle = fd.rep();
        Ok(self.stat_handle(&fd).inspect(|stat| self.examined.note(stat))?.into())
    }

    fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let stat = self.stat_path(&self.path(&fd, &path)?, flags)?;
        self.examined.note(&stat);
        self.examined.note_name(fd.rep(), path, Some(stat.identity));
        Ok(stat.into())
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(MetadataHashValue { lower: self.stat_handle(&fd)?.identity, upper: 0 })
    }

    fn metadata_hash_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        let lower = match self.examined.take_inode(fd.rep(), &path) {
            Some(inode) => inode,
            None => self.stat_path(&self.path(&fd, &path)?, flags)?.identity,
        };
        Ok(MetadataHashValue { lower, upper: 0 })
    }

    fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        Ok(self.stat_handle(&a)?.identity == self.stat_handle(&b)?.identity)
    }

    fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        match self.handle(&fd)? {
            Handle::Folder { .. } => {
                self.set_times_at(fd, PathFlags::empty(), ".".into(), accessed, modified)
            }
            Handle::File(file) => Ok(file.set_times(time_to_set(accessed)?, time_to_set(modified)?)?),
            Handle::Channel(_) => Ok(()),
        }
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let path = self.path(&fd, &path)?;
        Ok(self.files().set_times(&path, follows(flags), time_to_set(accessed)?, time_to_set(modified)?)?)
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let mut held = Reservation::new(self.files().budget());
        let entries = self.files().list_into(&self.path(&fd, ".")?, &mut held)?.into_iter();
        Ok(Resource::new_own(self.table.push(Listing { folder: fd.rep(), entries, _held: held })?.rep()))
    }

    fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files().create_folder(&self.path(&fd, &path)?)?)
    }

    fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files().remove_folder(&self.path(&fd, &path)?)?)
    }

    fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path)?;
        if names_a_folder(&path) {
            self.require_folder(&path)?;
        }
        Ok(self.files().remove_file(&path)?)
    }

    fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let (from, to) = (self.path(&fd, &path)?, self.path(&new_fd, &new_path)?);
        if names_a_folder(&from) || names_a_folder(&to) {
            self.require_folder(&from)?;
        }
        Ok(self.files().rename(&from, &to)?)
    }

    fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let target = self.files().read_link(&self.path(&fd, &path)?)?;
        target.into_os_string().into_string().map_err(|_| ErrorCode::IllegalByteSequence.into())
    }

    fn symlink_at(&mut self, fd: Fd, _: String, path: String) -> FsResult<()> {
        Err(self.files().refuse_link(&self.path(&fd, &path)?).into())
    }

    fn link_at(&mut self, _: Fd, _: PathFlags, _: String, fd: Fd, path: String) -> FsResult<()> {
        Err(self.files().refuse_link(&self.path(&fd, &path)?).into())
    }
}

impl types::HostDirectoryEntryStream for Guest {
    fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&Resource::new_borrow(stream.rep()))?;
        Ok(listing.entries.next().map(|(name, Listed { kind, identity })| {
            self.examined.note_name(listing.folder, name.clone(), identity);
            DirectoryEntry { type_: kind.into(), name }
        }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(Resource::new_own(stream.rep()))?;
        Ok(())
    }
}

fn stat_channel(channel: &Channel) -> FsResult<Stat> {
    let name = match channel {
        Channel::File(shared) => return Ok(shared.file.stat()?),
        Channel::Device(device) => format!("/dev/{}", *device as u8),
        _ => "/dev/pipe".into(),
    };
    Ok(Stat::invented(name.as_ref(), Kind::Special, 0))
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

fn time_to_set(time: NewTimestamp) -> FsResult<Option<SystemTimeSpec>> {
    Ok(match time {
        NewTimestamp::NoChange => None,
        NewTimestamp::Now => Some(SystemTimeSpec::SymbolicNow),
        NewTimestamp::Timestamp(time) => {
            let since = Duration::from_secs(time.seconds)
                .saturating_add(Duration::from_nanos(time.nanoseconds.into()));
            let time = SystemTime::UNIX_EPOCH.checked_add(since).ok_or(ErrorCode::Overflow)?;
            Some(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time)))
        }
    })
}

impl From<Kind> for DescriptorType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::File => Self::RegularFile,
            Kind::Folder => Self::Directory,
            Kind::Link => Self::SymbolicLink,
            Kind::Special => Self::CharacterDevice,
        }
    }
}

impl From<Stat> for DescriptorStat {
    fn from(stat: Stat) -> Self {
        let datetime = |time: SystemTime| {
            let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            Some(Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() })
        };
        Self {
            type_: stat.kind.into(),
            link_count: stat.links,
            size: stat.size,
            data_access_timestamp: datetime(stat.accessed),
            data_modification_timestamp: datetime(stat.modified),
            status_change_timestamp: datetime(stat.modified),
        }
    }
}
