//! What common programs need in order to work in the jail as they do outside it. None of it is a grant.

use super::confine::Rules;
use super::layout::{Item, JailLayout};
use crate::conventions::{PACKAGES, own_path};
use crate::sandbox::jail::HostProgram;
use crate::sandbox::{Command, Grants};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FOLDER: &str = own_path!("/comforts");
const SYSTEM_CERTIFICATES: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const MAX_CERTIFICATES: usize = 4 << 20;
/// Between them, OpenSSL, Go, curl, requests, git and Node read these.
const CERTIFICATE_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"];

type Environment = BTreeMap<String, String>;

pub(super) fn install(
    layout: &mut JailLayout,
    env: &mut Environment,
    grants: &Grants,
    command: &Command,
    rules: &Rules,
) -> Result<(), String> {
    if let Some(authority) = grants.network.authority()? {
        let bundle =
            add_file(layout, "certificates.pem", trusted_certificates(env, grants) + &authority.certificate);
        env.extend(CERTIFICATE_VARIABLES.map(|name| (name.into(), bundle.clone())));
    }
    if let Some(git) = grants.toolbox.program("git") {
        // The weakest of git's settings, so that a repository's own still win.
        let settings = add_file(layout, "gitconfig", super::git::identity(git, command.cwd.as_ref()));
        env.insert("GIT_CONFIG_SYSTEM".into(), settings);
    }

    add_file(layout, "sitecustomize.py", include_str!("sitecustomize.py").into());
    let search = env.remove("PYTHONPATH").map(|search| format!(":{search}")).unwrap_or_default();
    env.insert("PYTHONPATH".into(), format!("{FOLDER}{search}"));
    if !rules.allows_unix_sockets() {
        add_file(layout, "no-unix-sockets", String::new());
    }

    if command.supplies.native_packages.as_ref().is_some_and(|folder| folder.join("node_modules").is_dir()) {
        // Both kinds of module look here last.
        layout.items.insert("/node_modules".into(), Item::Link(Path::new(PACKAGES).join("node_modules")));
    }
    Ok(())
}

/// The programs, with the interpreters that their shebangs look for on `PATH`.
pub(super) fn with_interpreters(mut programs: Vec<HostProgram>) -> Vec<HostProgram> {
    let interpreters: Vec<_> = programs.iter().filter_map(HostProgram::interpreter).collect();
    // Of two with one name, the later is found.
    programs.splice(..0, interpreters);
    programs
}

fn add_file(layout: &mut JailLayout, name: &str, text: String) -> String {
    let path = format!("{FOLDER}/{name}");
    layout.items.insert(PathBuf::from(&path), Item::Text(text));
    path
}

/// What a program would have trusted without ours.
fn trusted_certificates(env: &Environment, grants: &Grants) -> String {
    let files = grants.files.unrecorded();
    let mut named = CERTIFICATE_VARIABLES.iter().filter_map(|name| env.get(*name));
    let own = named.find_map(|path| files.read(path.as_ref(), MAX_CERTIFICATES).ok());
    let system = SYSTEM_CERTIFICATES.iter().find_map(|path| std::fs::read(path).ok());
    own.into_iter().chain(system).map(|bundle| String::from_utf8_lossy(&bundle).into_owned() + "\n").collect()
}
