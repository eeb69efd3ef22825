//! The copy of pip that is embedded in skillcell, with the script that drives it.

use crate::Runtime;
use crate::cache::Pack;
use crate::compiler::PIP;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::PackageSet;
use crate::text::digest;
use std::io::{Cursor, read_to_string};
use std::path::Path;
use url::Url;
use zip::ZipArchive;

/// The name that the script is imported by.
pub(super) const DRIVER: &str = "_skillcell_pip";
const DRIVER_SOURCE: &str = include_str!("pip_driver.py");

fn wheel() -> Result<ZipArchive<Cursor<Vec<u8>>>> {
    ZipArchive::new(Cursor::new(PIP.bytes()?)).map_err(Error::engine)
}

/// The index that pip uses when it is told of no other.
pub(super) fn public_index() -> Result<Url> {
    let mut wheel = wheel()?;
    let module = wheel.by_name("pip/_internal/models/index.py").map_err(Error::engine)?;
    let source = read_to_string(module).map_err(Error::engine)?;
    let address = source.lines().find_map(|line| line.strip_prefix("PyPI = ")?.split('"').nth(1));
    let index = address.and_then(|address| Url::parse(address).ok()?.join("simple").ok());
    index.ok_or_else(|| Error::engine("pip names no default index"))
}

pub(super) fn unpack(folder: &Path) -> Result<()> {
    wheel()?.extract(folder).map_err(Error::engine)?;
    std::fs::write(folder.join(DRIVER).with_extension("py"), DRIVER_SOURCE).doing("write to", folder)
}

/// pip as a job's packages, with a snapshot in which it is already imported.
pub(super) fn in_webassembly(runtime: &Runtime) -> Result<PackageSet> {
    let (cache, name) =
        (runtime.cache(), format!("engines/pip-{}.pack", digest([PIP.digest, DRIVER_SOURCE])));
    let pack = cache.entry(&name, Pack::open, |file| {
        (runtime.compiler().progress)("preparing the installer; this happens once");
        let folder = cache.temporary_folder()?;
        unpack(folder.path())?;
        Pack::write(file, folder.path()).doing("pack", folder.path())
    })?;
    let packages = PackageSet {
        pack: Some((format!("{name}-{}", pack.edition()), pack.into())),
        ..PackageSet::default()
    };
    let snapshot = Some(runtime.engines().snapshot_of_ours(&packages, DRIVER)?);
    Ok(PackageSet { snapshot, ..packages })
}
