//! Python with the compiled modules of a set of packages.

use super::{Engines, PackageSet, WarmEngine};
use crate::cache::Pack;
use crate::conventions::MAX_EXTENSIONS;
use crate::error::{Error, IoContext, Result};
use crate::languages::Language;
use crate::languages::python::built_in::BuiltIn;
use crate::sandbox::bindings::EnginePre;
use crate::sandbox::instance::Guest;
use std::sync::Arc;
use wasmtime::Module;
use wasmtime::component::Component;

/// Each holds a descriptor or two.
const SETS_OPEN: usize = 32;

/// A package that is embedded in skillcell, ready for use.
#[derive(Clone)]
pub(crate) struct Unpacked {
    pub pack: Arc<Pack>,
    pub extension: Option<Module>,
}

impl Engines {
    /// Blocks while it is unpacked and compiled, the first time for this user.
    pub(crate) fn built_in(&self, package: &'static BuiltIn) -> Result<Unpacked> {
        if let Some(unpacked) = self.built_in.lock().unwrap().get(&*package.name) {
            return Ok(unpacked.clone());
        }
        let wheel = package.wheel();
        let name = format!("extensions/{}-{}.pack", wheel.name, wheel.digest);
        let pack = Arc::new(self.compiler.cache.entry(&name, Pack::open, |file| {
            wheel.reader().and_then(|archive| Pack::write_from_tar(file, archive)).doing("write", &name)
        })?);
        let extension =
            package.is_compiled.then(|| self.compiler.built_in_extension(wheel, &pack)).transpose()?;
        Ok(self.built_in.lock().unwrap().entry(&package.name).or_insert(Unpacked { pack, extension }).clone())
    }

    /// The set that this process last made under this name, or else a new one.
    pub(crate) fn package_set(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<PackageSet>,
    ) -> Result<PackageSet> {
        if let Some(set) = self.sets.lock().unwrap().get(name) {
            return Ok(set.clone());
        }
        let set = make()?;
        let mut sets = self.sets.lock().unwrap();
        if sets.len() >= SETS_OPEN {
            sets.clear();
        }
        sets.insert(name.into(), set.clone());
        Ok(set)
    }

    pub(crate) fn python_with(self: &Arc<Self>, extensions: &[Module]) -> Result<Arc<WarmEngine>> {
        if extensions.len() > MAX_EXTENSIONS {
            return Err(Error::packages(format!(
                "a script may use {MAX_EXTENSIONS} packages with compiled modules"
            )));
        }
        let plain = self.get(Language::Python)?;
        let code = self.link(plain.code.instance_pre().component(), Some(extensions))?;
        Ok(Arc::new(WarmEngine { code, image: plain.image.clone() }))
    }

    /// Only Python takes `extensions`.
    pub(super) fn link(&self, engine: &Component, extensions: Option<&[Module]>) -> Result<EnginePre<Guest>> {
        let linked = match extensions {
            None => self.linker()?.instantiate_pre(engine),
            Some(extensions) => {
                let (mut linker, empty) = (self.linker()?.clone(), self.compiler.empty_extension()?);
                for position in 0..MAX_EXTENSIONS {
                    let (name, module) =
                        (skillcell_linker::extension_import(position), extensions.get(position));
                    linker.root().module(&name, module.unwrap_or(&empty)).map_err(Error::engine)?;
                }
                linker.instantiate_pre(engine)
            }
        };
        linked.and_then(EnginePre::new).map_err(Error::engine)
    }
}
