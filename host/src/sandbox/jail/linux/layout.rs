//! The jail's file system, planned from the run's grants.
//!
//! A writable grant is an overlay whose changes go to a size-limited tmpfs, and reach the real
//! folder only through [`commit`](super::commit). No kernel feature could forbid creating `.git`
//! at any depth, or count bytes, and this way the jail needs no second copy of those rules.

use crate::sandbox::files::Shown;
use crate::sandbox::{Access, BIN, Session};
use cap_std::fs::Dir;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub(super) const PACKAGES: &str = "/.skillcell/packages";
/// Who the jailed program is. Any user but 0 loses its capabilities when it starts.
pub(super) const USER_ID: u32 = 1000;

const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// All of `/etc` would give a root operator's programs the host's keys.
const CONFIGURATION: [&str; 13] = [
    "/etc/ImageMagick-6",
    "/etc/ImageMagick-7",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/libreoffice",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
pub(super) const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

pub(super) enum Item {
    /// A host file or folder, by its canonical path.
    ReadOnly(PathBuf),
    Device,
    Link(PathBuf),
    Text(String),
    Writable(Layer),
}

#[derive(Default)]
pub(super) struct Layer {
    pub index: usize,
    /// Whether it lies over the real folder, or starts empty.
    pub is_overlay: bool,
    /// Granted files that are copied into an empty layer, whose other contents must stay unseen.
    pub copied: Vec<PathBuf>,
    /// Nothing in it is kept, so it may hold links and sockets.
    pub is_scratch: bool,
    pub is_committed: bool,
}

impl Layer {
    /// A folder of this layer, relative to the tmpfs.
    pub(super) fn folder(&self, part: &str) -> PathBuf {
        format!("layers/{}/{part}", self.index).into()
    }
}

/// By path inside the jail, so parents come first.
pub(super) struct Layout(pub BTreeMap<PathBuf, Item>);

impl Layout {
    /// `has_parent` means that a script in WebAssembly will look at `HOME` and `TMPDIR` afterwards.
    pub(super) fn new(session: &Session, home: &str, has_parent: bool) -> Self {
        let mut layout = Self(BTreeMap::new());
        layout.add_system(home);
        for program in &session.toolbox.programs {
            program.files().for_each(|path| layout.add_read_only(&path));
            let names =
                [program.name.as_str()].into_iter().chain((program.name == "python3").then_some("python"));
            layout.0.extend(names.map(|name| (Path::new(BIN).join(name), Item::Link(program.path.clone()))));
        }
        layout
            .0
            .extend(session.toolbox.packages.clone().map(|folder| (PACKAGES.into(), Item::ReadOnly(folder))));

        let mut mounts: Vec<_> = session.files.mounts.iter().collect();
        mounts.sort_by_key(|mount| &mount.at);
        for mount in mounts {
            match (mount.shown(), mount.access) {
                (Shown::Packed, _) => {}
                (Shown::Alias(target), _) => {
                    drop(layout.0.insert(mount.at.clone(), Item::Link(target.into())))
                }
                (_, Access::Read) => {
                    if layout.enclosing(&mount.at).is_some_and(|(_, item)| matches!(item, Item::Writable(_)))
                    {
                        layout.0.insert(mount.at.clone(), Item::ReadOnly(mount.at.clone()));
                    }
                    layout.add_read_only(&mount.at);
                }
                (Shown::Entry, _) if !mount.at.is_dir() => layout.add_writable_file(&mount.at),
                (_, access) => {
                    if layout.shows_host_at(&mount.at) {
                        // Only a real folder can be mounted on there.
                        drop(mount.folder(true));
                    }
                    let is_scratch = access == Access::Scratch;
                    let is_committed = has_parent || !is_scratch;
                    layout.add_layer(
                        &mount.at,
                        Layer { is_overlay: mount.at.is_dir(), is_scratch, is_committed, ..Layer::default() },
                    );
                }
            }
        }
        // Committing would refuse these too, but the program should see its write fail.
        for path in session.files.protected_in_sight() {
            if matches!(layout.enclosing(&path), Some((_, Item::Writable(Layer { is_overlay: true, .. })))) {
                layout.0.entry(path.clone()).or_insert(Item::ReadOnly(path));
            }
        }
        layout
    }

    fn add_system(&mut self, home: &str) {
        for path in SYSTEM.into_iter().chain(CONFIGURATION).map(Path::new) {
            match (path.read_link(), path.canonicalize()) {
                (Ok(target), _) if path.parent() == Some("/".as_ref()) => {
                    self.0.insert(path.into(), Item::Link(target))
                }
                (_, Ok(real)) => self.0.insert(path.into(), Item::ReadOnly(real)),
                _ => None,
            };
        }
        self.0.extend(DEVICES.map(|path| (path.into(), Item::Device)));
        for (name, target) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
            self.0.insert(Path::new("/dev").join(name), Item::Link(format!("/proc/self/fd{target}").into()));
        }
        let home = home.replace([':', '\n'], "");
        let texts = [
            ("/etc/passwd", format!("user:x:{USER_ID}:{USER_ID}::{home}:/bin/sh\n")),
            ("/etc/group", format!("user:x:{USER_ID}:\n")),
            ("/etc/hosts", "127.0.0.1 localhost\n".into()),
        ];
        self.0.extend(texts.map(|(path, text)| (path.into(), Item::Text(text))));
        // Not `/tmp`: a result written there would be lost without a word.
        for path in ["/dev/shm", "/var/tmp"] {
            self.add_layer(path.as_ref(), Layer { is_scratch: true, ..Layer::default() });
        }
    }

    fn add_read_only(&mut self, path: &Path) {
        if let (Ok(real), false) = (path.canonicalize(), self.shows_host_at(path)) {
            self.0.insert(path.into(), Item::ReadOnly(real));
        }
    }

    fn add_layer(&mut self, at: &Path, layer: Layer) {
        let index = self.layers().map(|(_, layer)| layer.index + 1).max().unwrap_or(0);
        self.0.insert(at.into(), Item::Writable(Layer { index, ..layer }));
    }

    /// Files are replaced by rename, so it is the folder that must be writable. Only the granted
    /// name will be committed.
    fn add_writable_file(&mut self, path: &Path) {
        let folder = path.parent().unwrap_or(path);
        let is_overlay = self.shows_host_at(path);
        if !matches!(self.0.get(folder), Some(Item::Writable(Layer { is_committed: true, .. }))) {
            self.add_layer(folder, Layer { is_overlay, is_committed: true, ..Layer::default() });
        }
        if let (Some(Item::Writable(layer)), false) = (self.0.get_mut(folder), is_overlay) {
            layer.copied.extend(path.is_file().then(|| path.into()));
        }
    }

    fn enclosing<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Item)> {
        path.ancestors().skip(1).find_map(|folder| Some((folder, self.0.get(folder)?)))
    }

    fn shows_host_at(&self, path: &Path) -> bool {
        matches!(
            self.enclosing(path),
            Some((_, Item::ReadOnly(_) | Item::Writable(Layer { is_overlay: true, .. })))
        )
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = (&Path, &Layer)> {
        self.0.iter().filter_map(|(at, item)| {
            if let Item::Writable(layer) = item { Some((at.as_path(), layer)) } else { None }
        })
    }

    /// Makes the layers' folders and every mount point on the jail's tmpfs.
    pub(super) fn build(&self, tmpfs: &Dir) -> io::Result<()> {
        tmpfs.create_dir_all("new/proc")?;
        tmpfs.create_dir("new/tmp")?;
        for (at, item) in &self.0 {
            if let Item::Writable(layer) = item {
                ["lower", "upper", "work"]
                    .iter()
                    .try_for_each(|part| tmpfs.create_dir_all(layer.folder(part)))?;
                for file in &layer.copied {
                    let mut source = std::fs::File::open(file)?;
                    let mut copy = tmpfs
                        .create(layer.folder("upper").join(file.file_name().unwrap_or_default()))?
                        .into_std();
                    io::copy(&mut source, &mut copy)?;
                    copy.set_permissions(source.metadata()?.permissions())?;
                    copy.set_modified(source.metadata()?.modified()?)?;
                }
            }
            let (base, inside) = match self.enclosing(at) {
                None => ("new".into(), at.strip_prefix("/")),
                Some((folder, Item::Writable(layer))) if !layer.is_overlay => {
                    (layer.folder("upper"), at.strip_prefix(folder))
                }
                Some(_) => continue,
            };
            let point = base.join(inside.unwrap_or(at));
            tmpfs.create_dir_all(point.parent().unwrap_or(&point))?;
            match item {
                // An alias gives way to a real folder that is needed there.
                Item::Link(target) => drop(tmpfs.symlink_contents(target, point)),
                Item::Text(text) => tmpfs.write(point, text)?,
                Item::Device => tmpfs.write(point, "")?,
                Item::ReadOnly(source) if !source.is_dir() => tmpfs.write(point, "")?,
                _ => tmpfs.create_dir_all(point)?,
            }
        }
        Ok(())
    }
}
