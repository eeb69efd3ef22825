//! Does what `pip install`, `npm install` and their like ask for, if those packages may be installed.
//!
//! Names reach the registry, so one that only the caller wrote is refused: it could carry data out,
//! or be a typo that somebody has squatted.

use super::declared::{Declared, MAX_FILE, Requirement, lines_of_requirements, refusal};
use super::distributions::{self, Distribution, Installed};
use super::npm::selection::{self as npm, NpmSelection, PREFIX};
use super::npm::spec::{self, Spec};
use super::npm::{manifest, scripts};
use super::{Installer, browsers, selection};
use crate::cache::{Pack, PackEntry};
use crate::conventions::PACKAGES;
use crate::error::{Error, Problem, Remedy, Result};
use crate::languages::python::known;
use crate::languages::{Install, Language, NpmScript, PackageCommand, Registry, Then};
use crate::policy::Settings;
use crate::sandbox::{Answer, Files, Holder, HostPython, NODE_MODULES, Supplies};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What earlier commands have installed, by name. Later programs get these too.
#[derive(Clone, Default)]
pub(in crate::run) struct Requested {
    pub(super) python: BTreeMap<String, Requirement>,
    pub(super) npm: BTreeMap<String, Spec>,
    /// The programs that they brought.
    programs: BTreeMap<String, Registry>,
}

impl Requested {
    pub(in crate::run) fn extend(&mut self, more: Self) {
        self.python.extend(more.python);
        self.npm.extend(more.npm);
        self.programs.extend(more.programs);
    }

    /// Where a program of this name comes from, if it was installed or is a package that the policy names.
    pub(in crate::run) fn source_of(&self, program: &str, settings: &Settings) -> Option<Registry> {
        let in_python = || {
            selection::given(settings)
                .ok()?
                .iter()
                .any(|given| given.name == program)
                .then_some(Registry::Python)
        };
        let in_npm =
            || npm::given(settings).ok()?.iter().any(|given| given.name == program).then_some(Registry::Npm);
        self.programs.get(program).copied().or_else(in_python).or_else(in_npm)
    }
}

/// Where a command was given.
pub(in crate::run) struct Desk<'a> {
    pub installer: Installer<'a>,
    pub files: &'a Arc<Files>,
    pub cwd: &'a Path,
    pub holder: Holder,
    pub skill: Option<&'a Path>,
    /// Everything that the skill declares, wherever it does.
    pub declared: Declared,
    pub earlier: Requested,
}

impl Desk<'_> {
    /// Also returns what later programs are to get.
    pub(in crate::run) fn answer(&self, command: PackageCommand) -> Result<(Answer, Requested)> {
        let text = match command {
            PackageCommand::Install(Install { steering: Some(option), .. }) => {
                let reason = "only the user's settings say where packages come from and go; leave it out";
                return Err(Error::packages(format!("{option} is not accepted: {reason}")));
            }
            PackageCommand::Install(install) if install.registry == Registry::Npm => {
                return self.npm(&install);
            }
            PackageCommand::Install(install) => return self.python(&install),
            PackageCommand::Describe(listing) => {
                distributions::describe(&self.provide_with_earlier(&[])?, &listing, PACKAGES)
                    .map_err(Error::packages)?
            }
            PackageCommand::NpmScript(script) => {
                return Ok((self.npm_script(&script)?, Requested::default()));
            }
            PackageCommand::Version => format!("skillcell {}\n", env!("CARGO_PKG_VERSION")),
            PackageCommand::Root => format!("{NODE_MODULES}\n"),
            PackageCommand::Init => self.write_manifest()?,
            PackageCommand::Unsupported(advice) => return Err(Error::unsupported(advice)),
        };
        Ok((Answer::Printed(text), Requested::default()))
    }

    fn python(&self, install: &Install) -> Result<(Answer, Requested)> {
        let settings = self.installer.settings;
        if install.packages.is_empty() && install.lists.is_empty() && install.then == Then::Stop {
            return Err(Error::packages("name a package to install"));
        }
        let parse = |origin: &str, text: &str| {
            Requirement::parse(text).ok_or_else(|| Error::packages(refusal(origin, text)))
        };
        // Each with the list that it is in, if any.
        let mut wanted = Vec::new();
        for text in &install.packages {
            wanted.push((parse("the command", text)?, None));
        }
        for list in &install.lists {
            let (path, bytes) = self.read(list)?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let listed = match list.ends_with(".toml") {
                true => Declared::of_project(&path, &text).map_err(Error::packages)?,
                false => lines_of_requirements(&text).map(|line| parse(list, line)).collect::<Result<_>>()?,
            };
            wanted.extend(listed.into_iter().map(|requirement| (requirement, Some(path.clone()))));
        }
        // uv would have installed the project's packages first.
        if let Then::RunCommand(argv) = &install.then
            && self.earlier.source_of(&argv[0], settings).is_none()
            && self.declared.requirements().any(|declared| declared.name == argv[0])
        {
            wanted.push((parse("the command", &argv[0])?, None));
        }

        let (given, is_native) = (selection::given(settings)?, settings.native == Some(true));
        let (mut required, mut text) = (BTreeSet::new(), String::new());
        // It is part of skillcell, and instructions often upgrade it first.
        for (requirement, list) in wanted.into_iter().filter(|(requirement, _)| requirement.name != "pip") {
            let name = requirement.name.clone();
            if !is_native && known::is_native(&name) {
                let reason = format!("{name} needs native code, and cannot run in WebAssembly");
                if list.is_none() {
                    return Err(Error::Packages(Problem::new(reason, Remedy::Native)));
                }
                // A list is for a whole skill, and many of its scripts may do without this one.
                text += &format!("Left out: {reason}\n");
                continue;
            }
            let declared = self.declared.requirements().find(|declared| declared.name == name);
            let is_the_skills = list.zip(self.skill).is_some_and(|(list, skill)| list.starts_with(skill));
            required.insert(match (given.iter().find(|given| given.name == name), declared) {
                (Some(given), _) => given.clone(),
                (None, None) if !is_the_skills && !known::is_distribution(&name) => {
                    let reason = format!("{name} is not declared by the skill, or a well-known package");
                    return Err(Error::Packages(Problem::new(reason, Remedy::With(Some(name)))));
                }
                (None, Some(declared)) if requirement.rest.is_empty() => {
                    declared.clone().for_engine(settings)
                }
                (None, _) => requirement.for_engine(settings),
            });
        }

        let requirements = Vec::from_iter(required);
        let distributions = match install.then {
            Then::Stop | Then::RunPython => self.provide(&requirements)?,
            _ => self.provide_with_earlier(&requirements)?,
        };
        let programs: BTreeMap<_, _> =
            distributions.into_iter().flat_map(|distribution| distribution.programs).collect();
        let console_script = |argv: &[String]| {
            let start = ["python3", "-P", "-c", programs.get(&argv[0])?].map(String::from);
            Some(start.into_iter().chain(argv[1..].iter().cloned()).collect())
        };
        let answer = match &install.then {
            Then::RunPython => Answer::Proceed,
            Then::RunCommand(argv) => Answer::Become(console_script(argv).unwrap_or_else(|| argv.clone())),
            Then::RunConsoleScript(argv) => Answer::Become(console_script(argv).ok_or_else(|| {
                let reason = format!("the package has no program {} that is written in Python; a compiled one must be installed on the host, and started by its name", argv[0]);
                Error::Packages(Problem::new(reason, Remedy::AllowRun(argv[0].clone())))
            })?),
            _ => Answer::Printed(text + &summary(install, "Successfully installed", &requirements)),
        };
        let python = requirements.into_iter().map(|item| (item.name.clone(), item)).collect();
        let programs = programs.into_keys().map(|name| (name, Registry::Python)).collect();
        Ok((answer, Requested { python, programs, ..Requested::default() }))
    }

    fn provide(&self, requirements: &[Requirement]) -> Result<Vec<Distribution>> {
        let installed = match self.installer.settings.native {
            _ if requirements.is_empty() => None,
            Some(true) => {
                let python = HostPython::find(self.installer.runtime.cache())?;
                Some(Installed::Folder(self.installer.native_folder(requirements, &python)?))
            }
            _ => self.installer.python_pack(requirements)?.pack.map(|(_, pack)| Installed::Packed(pack)),
        };
        Ok(installed.iter().flat_map(Installed::distributions).collect())
    }

    /// These, beside what was installed earlier and what the policy names.
    fn provide_with_earlier(&self, requirements: &[Requirement]) -> Result<Vec<Distribution>> {
        let mut all = self.earlier.python.clone();
        let newer =
            selection::given(self.installer.settings)?.into_iter().chain(requirements.iter().cloned());
        all.extend(newer.map(|item| (item.name.clone(), item)));
        self.provide(&Vec::from_iter(all.into_values()))
    }

    fn npm_script(&self, script: &NpmScript) -> Result<Answer> {
        let (path, manifest) = self.read(&script.manifest)?;
        // The command line will have its caller's grants.
        if self.holder == Holder::Skill && !self.skill.is_some_and(|skill| path.starts_with(skill)) {
            let reason = "a program that has a skill's own grants can run only that skill's npm scripts";
            return Err(Error::Packages(Problem::new(reason, Remedy::TrustCommands)));
        }
        scripts::command_line(script, &manifest, path.parent().unwrap_or(&path)).map(Answer::Become)
    }

    fn npm(&self, install: &Install) -> Result<(Answer, Requested)> {
        Language::JavaScript.engine()?;
        let parse = |text: &String| {
            Spec::parse(text).ok_or_else(|| Error::packages(spec::refusal("the command", text)))
        };
        let mut wanted = install.packages.iter().map(parse).collect::<Result<Vec<_>>>()?;
        for list in &install.lists {
            let listed =
                manifest::dependencies("package.json", &self.read(list)?.1).map_err(Error::packages)?;
            for item in
                listed.into_iter().filter(|item| !(item.is_for_development && install.omits_development))
            {
                wanted.push(item.spec.map_err(Error::packages)?);
            }
        }
        let Then::RunProgram(argv) = &install.then else {
            let specs = self.permitted(wanted)?;
            let pack = self.node_modules(&specs)?;
            let brought = pack
                .iter()
                .flat_map(|pack| specs.iter().flat_map(|spec| programs_of(pack, &spec.name).into_keys()));
            let programs = brought.map(|name| (name, Registry::Npm)).collect();
            let answer = Answer::Printed(summary(install, "added", &specs));
            let npm = specs.into_iter().map(|spec| (spec.name.clone(), spec)).collect();
            return Ok((answer, Requested { npm, programs, ..Requested::default() }));
        };

        // As with npx, a program that is installed already comes before a package of its name.
        let named = wanted.iter().map(|spec| &*spec.package).chain(argv[0].split('@').next());
        if let Some(problem) = browsers::obstacle(named, self.installer.settings) {
            return Err(Error::Packages(problem));
        }
        let (program, specs) = (&argv[0], self.permitted(wanted)?);
        let mut found = self.node_modules(&specs)?.and_then(|pack| {
            let file = specs
                .iter()
                .chain(self.earlier.npm.values())
                .find_map(|spec| programs_of(&pack, &spec.name).remove(program))?;
            Some((file, pack))
        });
        if found.is_none() && specs.is_empty() {
            let specs = self.permitted(vec![parse(program)?])?;
            found = self.node_modules(&specs)?.and_then(|pack| {
                let mut programs = programs_of(&pack, &specs[0].name);
                let own = programs.remove(unscoped(&specs[0].name));
                let is_one_file = programs.values().collect::<BTreeSet<_>>().len() == 1;
                Some((own.or(programs.into_values().next().filter(|_| is_one_file))?, pack))
            });
        }
        let (file, pack) = found.ok_or_else(|| {
            Error::packages(format!("no program is called {program}; use `npx -p PACKAGE PROGRAM`"))
        })?;
        let argv = ["node".into(), file].into_iter().chain(argv[1..].iter().cloned()).collect();
        Ok((
            Answer::Run(argv, Supplies { node_modules: Some(pack), ..Supplies::default() }),
            Requested::default(),
        ))
    }

    /// With the skill's versions where the command names none, and always with the policy's.
    fn permitted(&self, wanted: Vec<Spec>) -> Result<Vec<Spec>> {
        let given = npm::given(self.installer.settings)?;
        let permit = |spec: Spec| {
            let offered = npm::offer(&given, &self.declared, &spec.name).map_err(Error::Packages)?;
            if given.contains(&offered) || (spec.versions.is_empty() && spec.package == spec.name) {
                Ok(offered)
            } else if spec.package == offered.package {
                Ok(spec)
            } else {
                let reason = format!("{} is not what the skill means by {}", spec.package, spec.name);
                Err(Error::Packages(Problem::new(reason, Remedy::With(Some(format!("{PREFIX}{spec}"))))))
            }
        };
        wanted.into_iter().map(permit).collect()
    }

    /// These, beside what was installed earlier.
    fn node_modules(&self, specs: &[Spec]) -> Result<Option<Arc<Pack>>> {
        let earlier = self.earlier.npm.values().filter(|old| specs.iter().all(|new| new.name != old.name));
        let (required, optional) = (specs.iter().cloned().collect(), earlier.cloned().collect());
        let selection = NpmSelection { required, optional, unknown: Vec::new() };
        self.installer.npm_selection(&selection, &self.declared.lock, &mut Vec::new())
    }

    /// A file in the working folder, or else in the skill, with its true name.
    fn read(&self, name: &str) -> Result<(PathBuf, Vec<u8>)> {
        let path = [self.cwd]
            .into_iter()
            .chain(self.skill)
            .find_map(|folder| self.files.resolve(&folder.join(name)));
        let path = path.ok_or_else(|| Error::packages(format!("there is no {name} here or in the skill")))?;
        match self.files.read(&path, MAX_FILE + 1) {
            Ok(bytes) if bytes.len() <= MAX_FILE => Ok((path, bytes)),
            Ok(_) => Err(Error::packages(format!("{name} is over the limit of {} KiB", MAX_FILE >> 10))),
            Err(error) => Err(Error::packages(format!("cannot read {name}: {}", io::Error::from(error)))),
        }
    }

    fn write_manifest(&self) -> Result<String> {
        let path = self.cwd.join("package.json");
        if self.files.peek(&path).is_some() {
            return Ok(String::new());
        }
        let name = self.cwd.file_name().unwrap_or_default().to_string_lossy();
        let manifest = format!("{:#}\n", serde_json::json!({ "name": name, "version": "1.0.0" }));
        let written = self.files.replace(&path, manifest.as_bytes()).map_err(io::Error::from);
        written.map_err(|error| Error::packages(format!("cannot write package.json: {error}")))?;
        Ok(format!("Wrote to {}\n", path.display()))
    }
}

fn summary(install: &Install, verb: &str, packages: &[impl ToString]) -> String {
    match packages {
        _ if install.is_quiet => String::new(),
        [] => "There is nothing to install\n".into(),
        _ => format!("{verb} {}\n", packages.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")),
    }
}

fn unscoped(package: &str) -> &str {
    package.rsplit('/').next().unwrap_or(package)
}

/// By name, the paths at which a script sees an installed package's programs.
fn programs_of(pack: &Pack, package: &str) -> BTreeMap<String, String> {
    let manifest = || {
        let &PackEntry::File(offset, size) = pack.get(&format!("{package}/package.json"))? else {
            return None;
        };
        let mut bytes = vec![0; usize::try_from(size).ok().filter(|&size| size <= MAX_FILE)?];
        pack.file().read_exact_at(&mut bytes, offset).ok()?;
        serde_json::from_slice::<Value>(&bytes).ok()
    };
    let listed = match manifest().and_then(|manifest| manifest.get("bin").cloned()) {
        Some(Value::Object(programs)) => programs.into_iter().collect(),
        only => Vec::from_iter(only.map(|file| (unscoped(package).to_owned(), file))),
    };
    let located =
        |(name, file): (String, Value)| Some((name, format!("{NODE_MODULES}/{package}/{}", file.as_str()?)));
    listed.into_iter().filter_map(located).collect()
}
