//! Says why this system gives no jail, and what its administrator can do. The kernel only says EPERM.

use std::io;

/// The step that failed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    MakingNamespaces,
    UsingNamespaces,
    MountingProc,
}

pub(super) fn explain(step: Step, cause: &io::Error) -> String {
    explain_from(step, cause, |path| std::fs::read_to_string(path).unwrap_or_default())
}

fn explain_from(step: Step, cause: &io::Error, read: impl Fn(&str) -> String) -> String {
    let is = |path: &str, value: &str| read(path).trim() == value;
    let is_refused = cause.kind() == io::ErrorKind::PermissionDenied;
    let is_masked = |mount: &str| {
        // The kernel tolerates a mount on this one, which is always empty.
        let point = mount.split(' ').nth(4).unwrap_or_default();
        point.starts_with("/proc/") && point != "/proc/sys/fs/binfmt_misc"
    };
    let profile = read("/proc/self/attr/current");
    let diagnosis = match step {
        Step::MountingProc if read("/proc/self/mountinfo").lines().any(is_masked) => {
            "parts of /proc are masked, as in a container, so the kernel gives no new one; start the \
             container with `--security-opt systempaths=unconfined`, or set `procMount: Unmasked` in Kubernetes"
        }
        Step::MakingNamespaces if cause.raw_os_error() == Some(libc::ENOSPC) => {
            "the limit on namespaces is used up, or is zero; raise it with `sysctl user.max_user_namespaces=10000`"
        }
        _ if !is_refused => "",
        Step::MakingNamespaces if is("/proc/sys/kernel/unprivileged_userns_clone", "0") => {
            "user namespaces are switched off; switch them on with `sysctl kernel.unprivileged_userns_clone=1`"
        }
        Step::MakingNamespaces if read("/proc/self/status").lines().any(|line| line == "Seccomp:\t2") => {
            "a seccomp filter, such as a container's, refuses new namespaces; start the container with \
             `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`"
        }
        _ if profile.ends_with("(enforce)\n") => {
            "an AppArmor profile, such as a container's, refuses namespaces or mounts; start the container \
             with `--security-opt apparmor=unconfined`"
        }
        _ if is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1") => {
            let program = std::env::current_exe().unwrap_or_default();
            return format!(
                "AppArmor keeps user namespaces from programs that have no profile, as on Ubuntu from 24.04 on; \
                 as root, write `abi <abi/4.0>, profile skillcell {program:?} flags=(unconfined) {{ userns, }}` \
                 to /etc/apparmor.d/skillcell, and run `apparmor_parser -r /etc/apparmor.d/skillcell`"
            );
        }
        _ => "",
    };
    match (diagnosis, step) {
        ("", Step::MakingNamespaces) => format!("this system does not allow user namespaces: {cause}"),
        ("", Step::UsingNamespaces) => format!("its namespaces cannot be set up: {cause}"),
        ("", Step::MountingProc) => format!("/proc cannot be mounted: {cause}"),
        _ => diagnosis.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::Step::{MakingNamespaces, MountingProc, UsingNamespaces};

    #[test]
    fn each_system_is_told_its_own_cure() {
        let ubuntu = ("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
        let docker = ("/proc/self/attr/current", "docker-default (enforce)\n");
        let mounts = |text| ("/proc/self/mountinfo", text);
        for (step, errno, files, expected) in [
            (UsingNamespaces, libc::EACCES, &[ubuntu][..], "userns, }"),
            (UsingNamespaces, libc::EPERM, &[ubuntu, docker], "apparmor=unconfined"),
            (UsingNamespaces, libc::EMFILE, &[ubuntu], "Too many open files"),
            (MakingNamespaces, libc::EPERM, &[ubuntu, ("/proc/self/status", "Seccomp:\t2\n")], "seccomp="),
            (
                MakingNamespaces,
                libc::EPERM,
                &[("/proc/sys/kernel/unprivileged_userns_clone", "0\n")],
                "clone=1",
            ),
            (MountingProc, libc::EPERM, &[ubuntu, mounts("9 8 0:5 /null /proc/kcore rw")], "systempaths="),
            (
                MountingProc,
                libc::EPERM,
                &[mounts("9 8 0:5 / /proc/sys/fs/binfmt_misc rw")],
                "cannot be mounted",
            ),
        ] {
            let read = |path: &str| files.iter().find(|file| file.0 == path).map_or("", |file| file.1).into();
            let said = super::explain_from(step, &std::io::Error::from_raw_os_error(errno), read);
            assert!(said.contains(expected), "{said}");
        }
    }
}
