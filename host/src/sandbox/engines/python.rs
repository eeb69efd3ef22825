//! What only Python needs: its library, compiled packages, and snapshots that hold imports.

use super::{Allowance, Engines, Job, WarmEngine};
use crate::cache::{Image, Pack};
use crate::compiler::PYTHON_LIBRARY;
use crate::conventions::{PACKAGES, PYTHON_LIBRARY as LIBRARY, own_path};
use crate::error::{Error, IoContext, Problem, Result};
use crate::languages::Language;
use crate::sandbox::{Access, Mounts};
use crate::text::digest;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const TO_COMPILE: &str = own_path!("/to-compile");

const SNAPSHOTS_ON_DISK: u64 = 1 << 30;
/// Each holds a descriptor.
const SNAPSHOTS_OPEN: usize = 32;

/// The third-party packages of one run.
#[derive(Clone, Default)]
pub(crate) struct PackageSet {
    /// With a name that identifies its content.
    pub pack: Option<(String, Arc<Pack>)>,
    /// Python with their compiled modules, if they have any.
    pub extended: Option<Arc<WarmEngine>>,
    /// The same, with the script's imports loaded.
    pub snapshot: Option<Arc<WarmEngine>>,
    /// What a report must say of them, even if the run succeeds.
    pub notes: Vec<Problem>,
}

impl Engines {
    /// Adds Python's library and a run's packages to what the run can see. The library is looked
    /// up on first use, since a shell script may be the first to start Python.
    pub(crate) fn mount_python(self: &Arc<Self>, mounts: &mut Mounts, packages: &PackageSet) {
        mounts.pack_later(LIBRARY, self.python_library.clone());
        if let Some((_, pack)) = &packages.pack {
            mounts.pack(PACKAGES, pack.clone());
        }
    }

    pub(super) fn prepare_python_library(
        self: &Arc<Self>,
        cold: impl FnOnce() -> Result<WarmEngine>,
    ) -> Result<Pack> {
        let cache = &self.compiler.cache;
        cache.entry(&format!("engines/python-{}.pack", Language::Python.version()?), Pack::open, |file| {
            (self.compiler.progress)("compiling Python's standard library");
            let folder = cache.temporary_folder()?;
            let folder = folder.path();
            tar::Archive::new(PYTHON_LIBRARY.bytes()?.as_slice()).unpack(folder).doing("write", folder)?;
            self.compile_folder(&cold()?, folder, LIBRARY)?;
            Pack::write(file, folder).doing("pack", folder)
        })
    }

    /// Writes bytecode beside the packages' sources, running none of them.
    pub(crate) fn compile_packages(self: &Arc<Self>, folder: &Path) -> Result<()> {
        self.compile_folder(&*self.get(Language::Python)?, folder, PACKAGES)
    }

    /// `home` is where scripts will see the folder.
    fn compile_folder(self: &Arc<Self>, python: &WarmEngine, folder: &Path, home: &str) -> Result<()> {
        let workers = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        let work = |worker: usize| {
            let mut allowance = Allowance::patient();
            let at = if home == LIBRARY { LIBRARY } else { TO_COMPILE };
            allowance.mounts.grant_at(folder, at.as_ref(), Access::Scratch).doing("open", folder)?;
            let argv = [
                "python3",
                "-m",
                "_skillcell.precompile",
                at,
                home,
                &worker.to_string(),
                &workers.to_string(),
            ];
            Job::new(self, allowance)?.run(python, argv.map(Into::into).into())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || work(worker))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().map_err(|_| Error::engine("a worker panicked"))?)
        })
    }

    /// Python with `modules` already imported, if that snapshot has been made.
    ///
    /// It is keyed by the packages and made with no grant, so it holds nothing from any run, and
    /// no code that the script was not about to import anyway.
    pub(crate) fn snapshot_with(
        self: &Arc<Self>,
        packages: &PackageSet,
        modules: &[String],
    ) -> Result<Option<Arc<WarmEngine>>> {
        let name = snapshot_name(packages, modules)?;
        if let Some(engine) = self.snapshots.lock().unwrap().get(&name) {
            return Ok(Some(engine.clone()));
        }
        let Some(image) = self.compiler.cache.find(&name).and_then(Image::open) else { return Ok(None) };
        let base = self.python_for(packages)?;
        // An empty image records that importing ahead did not work.
        let engine = match image.size {
            0 => base,
            _ => Arc::new(WarmEngine { code: base.code.clone(), image: image.into() }),
        };
        let mut snapshots = self.snapshots.lock().unwrap();
        if snapshots.len() >= SNAPSHOTS_OPEN {
            snapshots.clear();
        }
        snapshots.insert(name, engine.clone());
        Ok(Some(engine))
    }

    /// Makes what [`snapshot_with`](Self::snapshot_with) looks for, in the background, the second
    /// time that it is wanted. One snapshot is made at a time.
    #[expect(clippy::disallowed_methods, reason = "it writes to the cache")]
    pub(crate) fn want_snapshot(self: &Arc<Self>, packages: &PackageSet, modules: &[String]) {
        let (Ok(name), Ok(_)) = (snapshot_name(packages, modules), self.compiler.cache.folder("snapshots"))
        else {
            return;
        };
        let marker = self.compiler.cache.root().join(name).with_extension("wanted");
        let mut worker = self.background.lock().unwrap();
        if File::create_new(marker).is_err() && worker.as_ref().is_none_or(thread::JoinHandle::is_finished) {
            let (this, packages, modules) = (self.clone(), packages.clone(), modules.to_vec());
            *worker = Some(thread::spawn(move || drop(this.make_snapshot_with(&packages, &modules))));
        }
    }

    /// For a process that is about to end.
    #[cfg(feature = "cli")]
    pub(crate) fn finish_background_work(&self) {
        let worker = self.background.lock().unwrap().take();
        drop(worker.map(thread::JoinHandle::join));
    }

    fn make_snapshot_with(self: &Arc<Self>, packages: &PackageSet, modules: &[String]) -> Result<()> {
        let allowance = Allowance::within(Duration::from_secs(20));
        let made = self.cached_snapshot(packages, modules, allowance, |job, base, file| {
            job.repeatable_snapshot(base, modules, file).or_else(|error| {
                tracing::debug!("{modules:?} are not imported ahead: {error}");
                file.set_len(0).doing("write", "a snapshot")
            })
        });
        made.map(drop)
    }

    /// Python with a program of our own imported from `packages`. Blocks while that is first done.
    pub(crate) fn snapshot_of_ours(
        self: &Arc<Self>,
        packages: &PackageSet,
        module: &str,
    ) -> Result<Arc<WarmEngine>> {
        let modules = [module.to_owned()];
        self.cached_snapshot(packages, &modules, Allowance::patient(), |job, base, file| {
            job.snapshot(base, &modules, file)
        })
    }

    fn python_for(self: &Arc<Self>, packages: &PackageSet) -> Result<Arc<WarmEngine>> {
        packages.extended.clone().map_or_else(|| self.get(Language::Python), Ok)
    }

    fn cached_snapshot(
        self: &Arc<Self>,
        packages: &PackageSet,
        modules: &[String],
        allowance: Allowance,
        make: impl FnOnce(Job, &WarmEngine, &File) -> Result<()>,
    ) -> Result<Arc<WarmEngine>> {
        let base = self.python_for(packages)?;
        let cache = &self.compiler.cache;
        let image = cache.entry(&snapshot_name(packages, modules)?, Image::open, |file| {
            cache.trim("snapshots", SNAPSHOTS_ON_DISK);
            make(Job::new(self, Allowance { packages: packages.clone(), ..allowance })?, &base, file)
        })?;
        Ok(Arc::new(WarmEngine { code: base.code.clone(), image: image.into() }))
    }
}

fn snapshot_name(packages: &PackageSet, modules: &[String]) -> Result<String> {
    let packages = packages.pack.as_ref().map(|(name, _)| name.clone()).unwrap_or_default();
    Ok(format!("snapshots/{}", digest([Language::Python.version()?, packages].iter().chain(modules))))
}
