//! The jail's file system, planned from the run's grants.
//!
//! A writable grant is an overlay whose changes go to a size-limited tmpfs, and reach the real
//! folder only through [`commit`](super::commit). No kernel feature could forbid creating `.git`
//! at any depth, or count bytes, and this way the jail needs no second copy of those rules.

use crate::conventions::BIN;
use crate::conventions::PACKAGES;
use crate::sandbox::files::{Backing, Mount};
use crate::sandbox::{Access, Files, HostProgram};
use cap_std::fs::{Dir, Permissions, PermissionsExt};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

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
    /// An empty folder over a part of a grant.
    Cover,
    Writable(Layer),
}

#[derive(Default)]
pub(super) struct Layer {
    pub index: usize,
    /// The host folder that shows through it, if it does not start empty.
    pub lower: Option<PathBuf>,
    /// Whether that is the user's own folder at this path, so that whatever is granted below is there.
    pub shows_host: bool,
    /// Granted files that are copied in, because the rest of their folder must stay unseen.
    pub copied: Vec<PathBuf>,
    /// It may hold links and sockets, which are not kept.
    pub is_scratch: bool,
    pub is_committed: bool,
}

impl Layer {
    /// A folder of this layer, relative to the tmpfs.
    pub(super) fn folder(&self, part: &str) -> PathBuf {
        format!("layers/{}/{part}", self.index).into()
    }

    fn build(&self, at: &Path, tmpfs: &Dir) -> io::Result<()> {
        for part in ["points", "lower", "upper", "work"] {
            tmpfs.create_dir_all(self.folder(part))?;
        }
        for file in &self.copied {
            let inside = file.strip_prefix(at).unwrap_or(file);
            tmpfs.create_dir_all(self.folder("points").join(inside).with_file_name(""))?;
            let Ok(mut source) = std::fs::File::open(file) else { continue };
            let mut copy = tmpfs.create(self.folder("points").join(inside))?.into_std();
            io::copy(&mut source, &mut copy)?;
            copy.set_permissions(source.metadata()?.permissions())?;
            copy.set_modified(source.metadata()?.modified()?)?;
        }
        Ok(())
    }
}

pub(super) struct JailLayout {
    /// By path inside the jail, so parents come first.
    pub items: BTreeMap<PathBuf, Item>,
    /// The system's folders and the allowed programs' own.
    installed: Vec<PathBuf>,
    pub may_execute_written: bool,
}

impl JailLayout {
    pub(super) fn new(files: &Files, programs: &[HostProgram], packages: Option<&Path>, home: &str) -> Self {
        let mut layout = Self { items: BTreeMap::new(), installed: Vec::new(), may_execute_written: true };
        layout.add_system(home);
        for program in programs {
            program.files().for_each(|path| layout.add_read_only(&path));
            let names =
                [program.name.as_str()].into_iter().chain((program.name == "python3").then_some("python"));
            layout
                .items
                .extend(names.map(|name| (Path::new(BIN).join(name), Item::Link(program.path.clone()))));
        }
        layout.items.extend(packages.map(|folder| (PACKAGES.into(), Item::ReadOnly(folder.into()))));
        layout.installed.extend(layout.items.keys().cloned());

        let mut mounts: Vec<_> = files.mounts.iter().collect();
        mounts.sort_by_key(|mount| &mount.at);
        mounts.into_iter().for_each(|mount| layout.add_mount(mount));
        // Committing would refuse these too, but the program should see its write fail.
        for path in files.protected_in_sight() {
            if matches!(layout.enclosing(&path), Some((_, Item::Writable(Layer { shows_host: true, .. })))) {
                layout.items.entry(path.clone()).or_insert(Item::ReadOnly(path));
            }
        }
        layout
    }

    pub(super) fn is_installed(&self, path: &Path) -> bool {
        self.installed.iter().any(|installed| installed == path)
    }

    fn add_mount(&mut self, mount: &Mount) {
        let at = &mount.at;
        match (&mount.backing, mount.access) {
            (Backing::Pack(_), _) => {}
            (Backing::Alias(target), _) => drop(self.items.insert(at.clone(), Item::Link(target.clone()))),
            (Backing::Cover, _) => self.items.extend(at.is_dir().then(|| (at.clone(), Item::Cover))),
            (_, Access::Read) => {
                let is_in_view =
                    *at == mount.real && matches!(self.enclosing(at), Some((_, Item::ReadOnly(_))));
                if !is_in_view && mount.real.exists() {
                    self.items.insert(at.clone(), Item::ReadOnly(mount.real.clone()));
                }
            }
            (Backing::Entry(_), _) if !at.is_dir() => self.add_writable_file(at),
            (_, access) => {
                let is_at_its_own_path = *at == mount.real;
                if is_at_its_own_path && self.shows_host_at(at) {
                    // Only a real folder can be mounted on there.
                    drop(mount.folder(true));
                }
                let lower = mount.real.is_dir().then(|| mount.real.clone());
                let shows_host = is_at_its_own_path && lower.is_some();
                let is_scratch = access != Access::Write;
                self.add_layer(
                    at,
                    Layer { lower, shows_host, is_scratch, is_committed: true, ..Layer::default() },
                );
            }
        }
    }

    fn add_system(&mut self, home: &str) {
        for path in SYSTEM.into_iter().chain(CONFIGURATION).map(Path::new) {
            match (path.read_link(), path.canonicalize()) {
                (Ok(target), _) if path.parent() == Some("/".as_ref()) => {
                    self.items.insert(path.into(), Item::Link(target))
                }
                (_, Ok(real)) => self.items.insert(path.into(), Item::ReadOnly(real)),
                _ => None,
            };
        }
        self.items.extend(DEVICES.map(|path| (path.into(), Item::Device)));
        for (name, target) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
            self.items
                .insert(Path::new("/dev").join(name), Item::Link(format!("/proc/self/fd{target}").into()));
        }
        let home = home.replace([':', '\n'], "");
        let texts = [
            ("/etc/passwd", format!("user:x:{USER_ID}:{USER_ID}::{home}:/bin/sh\n")),
            ("/etc/group", format!("user:x:{USER_ID}:\n")),
            ("/etc/hosts", "127.0.0.1 localhost\n".into()),
        ];
        self.items.extend(texts.map(|(path, text)| (path.into(), Item::Text(text))));
        for path in ["/dev/shm", "/var/tmp"] {
            self.add_layer(path.as_ref(), Layer { is_scratch: true, ..Layer::default() });
        }
    }

    fn add_read_only(&mut self, path: &Path) {
        // Such as `/bin/sh`, where `/bin` leads into `/usr`.
        let is_behind_a_link = matches!(self.enclosing(path), Some((_, Item::Link(_))));
        if let (Ok(real), false) = (path.canonicalize(), is_behind_a_link || self.shows_host_at(path)) {
            self.items.insert(path.into(), Item::ReadOnly(real));
        }
    }

    fn add_layer(&mut self, at: &Path, layer: Layer) {
        let index = self.layers().map(|(_, layer)| layer.index + 1).max().unwrap_or(0);
        self.items.insert(at.into(), Item::Writable(Layer { index, ..layer }));
    }

    /// Files are replaced by rename, so it is the folder that must be writable. Only the granted
    /// name will be committed.
    fn add_writable_file(&mut self, path: &Path) {
        let folder = path.parent().unwrap_or(path);
        let shows_host = self.shows_host_at(path);
        let holder = match self.enclosing(path) {
            Some((at, Item::Writable(layer))) if layer.is_committed && (at == folder || !shows_host) => at,
            _ => {
                let lower = shows_host.then(|| folder.into());
                self.add_layer(folder, Layer { lower, shows_host, is_committed: true, ..Layer::default() });
                folder
            }
        };
        if let (Some(Item::Writable(layer)), false) = (self.items.get_mut(holder), shows_host) {
            layer.copied.push(path.into());
        }
    }

    fn enclosing<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Item)> {
        path.ancestors().skip(1).find_map(|folder| Some((folder, self.items.get(folder)?)))
    }

    fn shows_host_at(&self, path: &Path) -> bool {
        matches!(
            self.enclosing(path),
            Some((_, Item::ReadOnly(_) | Item::Writable(Layer { shows_host: true, .. })))
        )
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = (&Path, &Layer)> {
        self.items.iter().filter_map(|(at, item)| {
            if let Item::Writable(layer) = item { Some((at.as_path(), layer)) } else { None }
        })
    }

    /// Makes the layers' folders and every mount point on the jail's tmpfs.
    pub(super) fn build(&self, tmpfs: &Dir) -> io::Result<()> {
        tmpfs.create_dir_all("new/proc")?;
        tmpfs.create_dir("new/tmp")?;
        tmpfs.create_dir("empty")?;
        for (at, item) in &self.items {
            if let Item::Writable(layer) = item {
                layer.build(at, tmpfs)?;
            }
            let (base, inside) = match self.enclosing(at) {
                None => ("new".into(), at.strip_prefix("/")),
                // Below the program's own changes, so that they are not taken for some.
                Some((folder, Item::Writable(layer))) if !layer.shows_host => {
                    (layer.folder("points"), at.strip_prefix(folder))
                }
                Some(_) => continue,
            };
            let point = base.join(inside.unwrap_or(at));
            tmpfs.create_dir_all(point.parent().unwrap_or(&point))?;
            match item {
                // An alias gives way to a real folder that is needed there.
                Item::Link(target) => drop(tmpfs.symlink_contents(target, point)),
                Item::Text(text) => {
                    tmpfs.write(&point, text)?;
                    tmpfs.set_permissions(
                        point,
                        Permissions::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }),
                    )?;
                }
                Item::Device => tmpfs.write(point, "")?,
                Item::ReadOnly(source) if !source.is_dir() => tmpfs.write(point, "")?,
                _ => tmpfs.create_dir_all(point)?,
            }
        }
        Ok(())
    }
}
