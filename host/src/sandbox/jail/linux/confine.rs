//! What namespaces leave open: Landlock limits writing and sockets, and seccomp the system calls.

use super::layout::{DEVICES, JailLayout};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr,
};
use seccompiler::{
    SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};
use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::Path;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// They change the jail, reach into other processes, hold memory that no process is charged for,
/// or are common ways into the kernel.
const REFUSED: [libc::c_long; 24] = [
    libc::SYS_unshare,
    libc::SYS_setns,
    // Its flags cannot be inspected; libc falls back on `clone`.
    libc::SYS_clone3,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_open_by_handle_at,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_memfd_create,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_io_uring_setup,
    libc::SYS_syslog,
];

/// Most kernels in use lack Landlock's ninth version. The variable lets a newer one take their path,
/// which refuses more and nothing less.
fn newest_abi() -> ABI {
    if std::env::var_os("SKILLCELL_OLDER_LANDLOCK").is_some() { ABI::V3 } else { ABI::V9 }
}

pub(super) struct Rules {
    ruleset: RulesetCreated,
    /// Whether Landlock keeps programs from host sockets that lie in readable folders.
    guards_sockets: bool,
}

impl Rules {
    pub(super) fn new() -> Result<Self> {
        let requiring =
            |access| Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access);
        let abi = newest_abi();
        let guards_sockets = abi >= ABI::V9 && requiring(AccessFs::ResolveUnix.into()).is_ok();
        let ruleset = requiring(AccessFs::from_write(ABI::V2))
            .map_err(|_| {
"the kernel lacks Landlock, or has its first version; it takes Linux 5.19 or later, with `landlock` in \
             the `lsm=` list that it boots with"
})?;
        let ruleset =
            ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_write(abi))?;
        Ok(Self { ruleset: ruleset.create()?, guards_sockets })
    }

    pub(super) fn allows_unix_sockets(&self) -> bool {
        self.guards_sockets
    }

    /// Rules that are added later still apply to it.
    pub(super) fn descriptor(&self) -> Result<OwnedFd> {
        Ok(Option::from(self.ruleset.try_clone()?).ok_or("Landlock is off")?)
    }

    /// Opens the layers and devices, which must be mounted by now, for writing.
    pub(super) fn allow_writing(mut self, layout: &JailLayout, tmpfs: &Dir) -> Result<()> {
        // A rule also covers what is mounted below its folder, and grants lie below `/tmp` and the home.
        // So none opens sockets: those that a jailed program makes itself need no rule.
        let all = AccessFs::from_write(newest_abi())
            & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::ResolveUnix);
        let kept = all & !(AccessFs::MakeSym | AccessFs::MakeFifo | AccessFs::MakeSock);
        let layers = layout.layers().map(|(at, layer)| (at, if layer.is_scratch { all } else { kept }));
        for (at, access) in
            layers.chain(DEVICES.map(|path| (Path::new(path), AccessFs::WriteFile | AccessFs::Truncate)))
        {
            let path = Path::new("new").join(at.strip_prefix("/")?);
            let place = tmpfs.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_PATH))?;
            self.ruleset = self.ruleset.add_rule(PathBeneath::new(place, access))?;
        }
        Ok(())
    }

    pub(super) fn system_call_filter(&self) -> Result<Vec<sock_filter>> {
        let when = |argument, operator, value: libc::c_int| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value as u64)
        };
        let mut rules: BTreeMap<_, _> = REFUSED.into_iter().map(|call| (call, Vec::new())).collect();
        let new_user = when(0, SeccompCmpOp::MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?;
        rules.insert(libc::SYS_clone, vec![SeccompRule::new(vec![new_user])?]);

        // The network namespace contains these families; it does not contain vsock, for one.
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]
            .into_iter()
            .chain(self.guards_sockets.then_some(libc::AF_UNIX));
        let others = families
            .map(|family| when(0, SeccompCmpOp::Ne, family))
            .collect::<std::result::Result<_, _>>()?;
        rules.insert(libc::SYS_socket, vec![SeccompRule::new(others)?]);
        if !self.guards_sockets {
            // Half of a datagram pair can be pointed at any socket. SOCK_RAW means datagrams too.
            let datagrams = when(1, SeccompCmpOp::MaskedEq(libc::SOCK_DGRAM as u64), libc::SOCK_DGRAM)?;
            rules.insert(libc::SYS_socketpair, vec![SeccompRule::new(vec![datagrams])?]);
        }

        let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
        let filter =
            SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
        // x32 has every call again under numbers from 2^30, which a list of refusals would miss.
        let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
        let mut program = vec![
            instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
            instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 1 << 30),
            instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ];
        program.extend(seccompiler::BpfProgram::try_from(filter)?);
        Ok(program)
    }
}
