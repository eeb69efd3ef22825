//! Everything that the jail's first process will need, prepared beforehand: it is a copy of a
//! threaded process, and so must not allocate.

use super::layout::{Item, JailLayout, USER_ID};
use crate::sandbox::jail::HostProgram;
use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, c_char, c_ulong};
use std::ffi::{CStr, CString, NulError, OsStr};
use std::path::Path;

/// Root may read these without any capability.
const HIDDEN_IN_PROC: [&str; 8] =
    ["kallsyms", "keys", "kpagecgroup", "kpagecount", "kpageflags", "slabinfo", "timer_list", "vmallocinfo"];

/// One `mount` call. While they are made, the host's root is `/old` and the jail's is `/new`.
pub(super) struct MountCall {
    pub source: CString,
    pub target: CString,
    pub kind: &'static CStr,
    pub flags: c_ulong,
    pub options: CString,
    pub then_read_only: bool,
    pub is_optional: bool,
}

/// A null-terminated array of C strings.
pub(super) struct Strings {
    pub pointers: Vec<*const c_char>,
    _owner: Vec<CString>,
}

pub(super) struct Plan {
    pub user_map: CString,
    pub group_map: CString,
    pub tmpfs_options: CString,
    pub mounts: Vec<MountCall>,
    pub limits: Vec<(rustix::process::Resource, u64)>,
    pub filter: Vec<seccompiler::sock_filter>,
    pub cwd: CString,
    pub program: CString,
    pub argv: Strings,
    pub env: Strings,
}

pub(super) struct Launch<'a> {
    pub layout: &'a JailLayout,
    pub program: &'a HostProgram,
    pub argv: &'a [String],
    pub env: Vec<String>,
    pub cwd: &'a str,
    pub disk: u64,
    pub memory: u64,
    pub filter: Vec<seccompiler::sock_filter>,
}

impl Plan {
    pub(super) fn new(launch: Launch) -> Result<Self, NulError> {
        use rustix::process::{Resource, getegid, geteuid};
        // The jail's own files take a little of the tmpfs too.
        let (bytes, files) = (launch.disk.min(1 << 50) + (64 << 10), (launch.disk / 4096).min(1 << 24) + 256);
        Ok(Self {
            user_map: text(format!("{USER_ID} {} 1", geteuid().as_raw()))?,
            group_map: text(format!("{USER_ID} {} 1", getegid().as_raw()))?,
            tmpfs_options: text(format!("size={bytes},nr_inodes={files},mode=755"))?,
            mounts: mounts(launch.layout)?,
            limits: vec![
                (Resource::Core, 0),
                (Resource::Fsize, bytes),
                (Resource::Nofile, 1024),
                (Resource::Nproc, super::watchdog::MAX_TASKS + 8),
                // Only a backstop between the watchdog's looks: programs reserve more than they use.
                (Resource::Data, launch.memory.saturating_mul(4).saturating_add(2 << 30)),
            ],
            filter: launch.filter,
            cwd: text(launch.cwd)?,
            program: text(&launch.program.path)?,
            argv: strings(launch.argv)?,
            env: strings(&launch.env)?,
        })
    }
}

fn mounts(layout: &JailLayout) -> Result<Vec<MountCall>, NulError> {
    let under = |root: &str, path: &Path| text(Path::new(root).join(path.strip_prefix("/").unwrap_or(path)));
    let bind = |source, target| MountCall {
        source,
        target,
        kind: c"",
        flags: MS_BIND | MS_REC,
        options: CString::default(),
        then_read_only: false,
        is_optional: false,
    };
    let mut mounts = vec![bind(c"/new".into(), c"/new".into())];
    for (at, item) in &layout.items {
        let target = under("/new", at)?;
        match item {
            Item::ReadOnly(source) => {
                mounts.push(MountCall { then_read_only: true, ..bind(under("/old", source)?, target) })
            }
            Item::Device => {
                mounts.push(MountCall { then_read_only: true, ..bind(under("/old", at)?, target) })
            }
            Item::Writable(layer) => {
                // Binding it first keeps the grant's name out of the option string.
                if let Some(real) = &layer.lower {
                    mounts.push(MountCall {
                        flags: MS_BIND,
                        ..bind(under("/old", real)?, under("/", &layer.folder("lower"))?)
                    });
                }
                let [points, lower, upper, work] =
                    ["points", "lower", "upper", "work"].map(|part| layer.folder(part).display().to_string());
                let points = if layer.shows_host { String::new() } else { format!("/{points}:") };
                mounts.push(MountCall {
                    kind: c"overlay",
                    flags: MS_NOSUID | MS_NODEV | if layout.may_execute_written { 0 } else { MS_NOEXEC },
                    options: text(format!(
                        "lowerdir={points}/{lower},upperdir=/{upper},workdir=/{work},userxattr"
                    ))?,
                    ..bind(c"overlay".into(), target)
                });
            }
            Item::Cover => mounts.push(MountCall { then_read_only: true, ..bind(c"/empty".into(), target) }),
            Item::Link(_) | Item::Text(_) => {}
        }
    }
    let flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
    mounts.push(MountCall {
        kind: c"proc",
        flags,
        options: c"hidepid=ptraceable".into(),
        ..bind(c"proc".into(), c"/new/proc".into())
    });
    for name in HIDDEN_IN_PROC {
        mounts.push(MountCall {
            is_optional: true,
            ..bind(c"/new/dev/null".into(), text(format!("/new/proc/{name}"))?)
        });
    }
    Ok(mounts)
}

fn text(text: impl AsRef<OsStr>) -> Result<CString, NulError> {
    CString::new(text.as_ref().as_encoded_bytes())
}

fn strings(texts: &[String]) -> Result<Strings, NulError> {
    let owner = texts.iter().map(text).collect::<Result<Vec<_>, _>>()?;
    let pointers = owner.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect();
    Ok(Strings { pointers, _owner: owner })
}
