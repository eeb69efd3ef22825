//! Wheels that the tests build, offered from a folder or from a server on loopback.

use super::streams;
use crate::support::{Folder, Server, skillcell};
use std::io::Write;
use std::process::{Command, Output};

pub(crate) struct Index {
    pub folder: Folder,
    /// Makes this test's requirements differ from any that are cached.
    pub version: String,
}

impl Index {
    pub(crate) fn new() -> Self {
        Self { folder: Folder::new(), version: format!("1.{}", fastrand::u32(..)) }
    }

    /// Returns a requirement that pins it.
    pub(crate) fn wheel(&self, name: &str, requires: &str, files: &[(&str, &str)]) -> String {
        self.tagged_wheel(name, "py3-none-any", requires, files)
    }

    pub(super) fn tagged_wheel(
        &self,
        name: &str,
        tag: &str,
        requires: &str,
        files: &[(&str, &str)],
    ) -> String {
        self.binary_wheel(
            name,
            tag,
            requires,
            &Vec::from_iter(files.iter().map(|(path, text)| (*path, text.as_bytes()))),
        )
    }

    /// `INFO` in a path stands for its `.dist-info` folder.
    pub(super) fn binary_wheel(
        &self,
        name: &str,
        tag: &str,
        requires: &str,
        files: &[(&str, &[u8])],
    ) -> String {
        let stem = format!("{name}-{}", self.version);
        let path = self.folder.write(&format!("wheels/{stem}-{tag}.whl"), "");
        let mut wheel = zip::ZipWriter::new(std::fs::File::create(path).unwrap());
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {}\n{requires}", self.version);
        let format = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n");
        let record: String = files.iter().map(|(path, _)| format!("{path},,\n")).collect();
        let about = [("INFO/METADATA", &metadata), ("INFO/WHEEL", &format), ("INFO/RECORD", &record)];
        let about = about.map(|(path, text)| (path, text.as_bytes()));
        for (path, text) in files.iter().chain(&about) {
            let path = path.replace("INFO", &format!("{stem}.dist-info"));
            wheel.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            wheel.write_all(text).unwrap();
        }
        wheel.finish().unwrap();
        format!("{name}=={}", self.version)
    }

    /// Serves `/simple/NAME/` and `/FILE`. Links start with `link_base` and end with `link_end`.
    pub(super) fn responder(&self, link_base: &str, link_end: &str) -> impl Fn(&str) -> Vec<u8> + use<> {
        let (wheels, base, end) = (self.folder.path("wheels"), link_base.to_owned(), link_end.to_owned());
        move |request| {
            let path = request.split(' ').nth(1).unwrap();
            let (kind, body) = match path.strip_prefix("/simple/") {
                Some(name) => {
                    let files = wheels
                        .read_dir()
                        .unwrap()
                        .map(|file| file.unwrap().file_name().into_string().unwrap());
                    let files = files.filter(|file| file.starts_with(&name.replace('/', "-")));
                    let links: String =
                        files.map(|file| format!("<a href=\"{base}/{file}{end}\">{file}</a>")).collect();
                    ("text/html", links.into_bytes())
                }
                None => {
                    ("application/octet-stream", std::fs::read(wheels.join(&path[1..])).unwrap_or_default())
                }
            };
            let status = if body.is_empty() { "404 Not Found" } else { "200 OK" };
            Server::response(status, &format!("Content-Type: {kind}\r\n"), body)
        }
    }

    pub(crate) fn serve(&self) -> Server {
        Server::start(self.responder("", ""))
    }

    /// Runs the first of `files`, with the folder of wheels as the only source.
    pub(super) fn run(&self, options: &[&str], files: &[(&str, &str)]) -> Output {
        let mut command = self.command();
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", self.folder.path("wheels"));
        run(command, options, files)
    }

    /// `skillcell`, with this folder as its home and none of the machine's settings.
    pub(super) fn command(&self) -> Command {
        let mut command = skillcell();
        for (name, _) in std::env::vars() {
            let starts = ["PIP_", "UV_", "XDG_CONFIG", "NETRC", "VIRTUAL_ENV", "CONDA_"];
            if starts.iter().any(|start| name.starts_with(start)) || name.to_lowercase().ends_with("_proxy") {
                command.env_remove(name);
            }
        }
        command.env("XDG_CONFIG_HOME", self.folder.path("settings"));
        command.env("PIP_CONFIG_FILE", "/dev/null").env("NETRC", self.folder.path("netrc"));
        command
    }
}

pub(super) fn run(mut command: Command, options: &[&str], files: &[(&str, &str)]) -> Output {
    let skill = Folder::new();
    command.arg("run").args(options).arg(skill.skill("sample", files)).arg(files[0].0).output().unwrap()
}

#[track_caller]
pub(super) fn assert_prints(output: Output, expected: &str) {
    let (code, stdout, stderr) = streams(&output);
    assert_eq!((code, &*stdout), (Some(0), expected), "{stderr}");
}

/// Returns standard error.
#[track_caller]
pub(super) fn assert_refused(output: Output, reason: &str) -> String {
    let (code, _, stderr) = streams(&output);
    assert!(code == Some(125) && stderr.contains(reason), "{code:?}: {stderr}");
    stderr
}
