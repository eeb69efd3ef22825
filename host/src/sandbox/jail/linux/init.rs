//! The jail's first process: it builds the namespaces, starts the program and outlives it.
//!
//! When it dies the kernel kills everything else in the jail, daemons included. It is a copy of a
//! threaded process, so all of this file makes system calls and nothing more.

use super::plan::{MountCall, Plan};
use libc::{c_int, c_long};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Rlimit, getrlimit, setrlimit};
use std::ffi::CStr;
use std::io::{self, IoSlice};
use std::mem::{MaybeUninit, zeroed};
use std::os::fd::{BorrowedFd, RawFd};
use std::ptr::null;

pub(super) const PROXY_PORT: u16 = 3128;

/// Where [`Descriptors`] end up, after the three standard streams.
const CONTROL: RawFd = 3;
const RULESET: RawFd = 4;

/// Standard input, output and error, the control socket, and the Landlock ruleset.
pub(super) type Descriptors = [RawFd; 5];

/// A message on the control socket: one of these, then a number.
pub(super) mod message {
    /// It comes with the tmpfs and the proxy's listener, and waits for an answer.
    pub(in super::super) const UNSHARED: i32 = -1;
    /// It waits for an answer.
    pub(in super::super) const MOUNTED: i32 = -2;
    /// With the wait status; nothing else is alive in the jail.
    pub(in super::super) const ENDED: i32 = -3;
    /// These come with an `errno`, as does the index of a mount that failed.
    pub(in super::super) const NO_NAMESPACES: i32 = -4;
    pub(in super::super) const NOT_CONFINED: i32 = -5;
    pub(in super::super) const NOT_STARTED: i32 = -6;
}

/// Returns the process's ID. It raises no SIGCHLD, so no other part of the host will reap it.
pub(super) fn start(plan: &Plan, descriptors: Descriptors) -> io::Result<libc::pid_t> {
    use libc::{
        CLONE_NEWCGROUP, CLONE_NEWIPC, CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, CLONE_NEWUTS,
    };
    let flags = CLONE_NEWUSER
        | CLONE_NEWNS
        | CLONE_NEWPID
        | CLONE_NEWNET
        | CLONE_NEWIPC
        | CLONE_NEWUTS
        | CLONE_NEWCGROUP;
    // SAFETY: the child has its own copy of memory, takes no lock, and never returns.
    unsafe {
        match fork(flags) {
            0 => init(plan, descriptors),
            ..0 => Err(io::Error::last_os_error()),
            pid => Ok(pid as libc::pid_t),
        }
    }
}

/// libc's own would run the host's fork handlers.
unsafe fn fork(flags: c_int) -> c_long {
    // SAFETY: with no stack given, this behaves as fork does.
    unsafe { libc::syscall(libc::SYS_clone, c_long::from(flags), 0usize, 0usize, 0usize, 0usize) }
}

unsafe fn init(plan: &Plan, descriptors: Descriptors) -> ! {
    // SAFETY: every pointer is to a live, NUL-terminated string or an initialised structure.
    unsafe {
        // If the host has died already, the first exchange below fails.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        let spares = descriptors.map(|descriptor| libc::fcntl(descriptor, libc::F_DUPFD, RULESET + 1));
        for (place, spare) in (0..).zip(spares) {
            if libc::dup3(spare, place, if place < CONTROL { 0 } else { libc::O_CLOEXEC }) < 0 {
                libc::_exit(1);
            }
        }
        let require = |result: c_long| require(message::NO_NAMESPACES, result);
        require(libc::syscall(libc::SYS_close_range, RULESET + 1, u32::MAX, 0));
        // Without a controlling terminal there is none to inject keys into.
        require(libc::setsid().into());

        let maps = [
            (c"/proc/self/setgroups", c"deny"),
            (c"/proc/self/uid_map", &plan.user_map),
            (c"/proc/self/gid_map", &plan.group_map),
        ];
        for (path, text) in maps {
            let file = require(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC).into());
            require(libc::write(file, text.as_ptr().cast(), text.count_bytes()) as c_long);
            libc::close(file);
        }
        require(libc::sethostname(c"localhost".as_ptr(), 9).into());
        require(libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null()).into());
        let (tmpfs, flags) = (c"tmpfs".as_ptr(), libc::MS_NOSUID | libc::MS_NODEV);
        require(
            libc::mount(tmpfs, c"/tmp".as_ptr(), tmpfs, flags, plan.tmpfs_options.as_ptr().cast()).into(),
        );
        require(libc::mkdir(c"/tmp/old".as_ptr(), 0o700).into());
        require(libc::syscall(libc::SYS_pivot_root, c"/tmp".as_ptr(), c"/tmp/old".as_ptr()));
        let root = require(libc::open(c"/".as_ptr(), libc::O_DIRECTORY | libc::O_CLOEXEC).into());
        let listener = listen_for_the_proxy();
        tell_and_wait(message::UNSHARED, &[BorrowedFd::borrow_raw(root), BorrowedFd::borrow_raw(listener)]);
        libc::close(root);
        libc::close(listener);

        (0..).zip(&plan.mounts).for_each(|(index, step)| mount(index, step));
        require(set_read_only(c"/new", 0));
        tell_and_wait(message::MOUNTED, &[]);
        require(libc::chdir(c"/new".as_ptr()).into());
        require(libc::syscall(libc::SYS_pivot_root, c".".as_ptr(), c".".as_ptr()));
        require(libc::umount2(c".".as_ptr(), libc::MNT_DETACH).into());

        // This process holds a copy of the host's memory.
        require(libc::prctl(libc::PR_SET_DUMPABLE, 0).into());
        let program = require(fork(libc::SIGCHLD));
        if program == 0 {
            become_the_program(plan);
        }
        libc::syscall(libc::SYS_close_range, 0, CONTROL - 1, 0);
        let mut status = 0;
        while libc::waitpid(-1, &mut status, libc::__WALL) != program {}
        while libc::kill(-1, libc::SIGKILL) == 0 {
            libc::waitpid(-1, &mut 0, libc::__WALL);
        }
        tell(message::ENDED, status, &[]);
        libc::_exit(0)
    }
}

unsafe fn become_the_program(plan: &Plan) -> ! {
    // SAFETY: as in `init`.
    unsafe {
        let require = |result: c_long| require(message::NOT_CONFINED, result);
        for &(resource, limit) in &plan.limits {
            let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
            require(setrlimit(resource, Rlimit { current: limit, maximum: limit }).map_or(-1, |()| 0));
        }
        // Rust ignores SIGPIPE, and that would be inherited.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &zeroed(), std::ptr::null_mut());
        require(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0).into());
        require(libc::syscall(libc::SYS_landlock_restrict_self, RULESET, 0));
        let filter = libc::sock_fprog {
            len: plan.filter.len() as u16,
            filter: plan.filter.as_ptr().cast_mut().cast(),
        };
        require(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter).into());
        if libc::chdir(plan.cwd.as_ptr()) == 0 {
            libc::execve(plan.program.as_ptr(), plan.argv.pointers.as_ptr(), plan.env.pointers.as_ptr());
        }
        fail(message::NOT_STARTED)
    }
}

unsafe fn mount(index: i32, step: &MountCall) {
    // SAFETY: as in `init`.
    unsafe {
        let options = step.options.as_ptr().cast();
        let result =
            libc::mount(step.source.as_ptr(), step.target.as_ptr(), step.kind.as_ptr(), step.flags, options);
        if !step.is_optional {
            require(index, result.into());
        }
        if step.then_read_only {
            require(index, set_read_only(&step.target, libc::AT_RECURSIVE));
        }
    }
}

fn set_read_only(path: &CStr, flags: c_int) -> c_long {
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the path ends in NUL, and the size is the structure's.
    unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    }
}

/// The only thing that the jail's network has, besides its own loopback.
unsafe fn listen_for_the_proxy() -> RawFd {
    // SAFETY: as in `init`.
    unsafe {
        let require = |result: c_int| require(message::NO_NAMESPACES, result.into());
        let socket = require(libc::socket(
            libc::AF_INET,
            libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK,
            0,
        ));
        let mut interface: libc::ifreq = zeroed();
        interface.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        interface.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        require(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &interface));
        let mut address: libc::sockaddr_in = zeroed();
        address.sin_family = libc::AF_INET as _;
        address.sin_port = PROXY_PORT.to_be();
        address.sin_addr.s_addr = libc::INADDR_LOOPBACK.to_be();
        require(libc::bind(socket, (&raw const address).cast(), size_of_val(&address) as _));
        require(libc::listen(socket, 64));
        socket
    }
}

fn require(stage: i32, result: c_long) -> c_int {
    if result < 0 { fail(stage) } else { result as c_int }
}

fn fail(stage: i32) -> ! {
    tell(stage, io::Error::last_os_error().raw_os_error().unwrap_or(0), &[]);
    // SAFETY: it runs none of the host's exit handlers.
    unsafe { libc::_exit(1) }
}

fn tell_and_wait(kind: i32, descriptors: &[BorrowedFd]) {
    tell(kind, 0, descriptors);
    // SAFETY: one byte is read into one byte.
    unsafe {
        if libc::read(CONTROL, [0u8].as_mut_ptr().cast(), 1) != 1 {
            libc::_exit(1);
        }
    }
}

fn tell(kind: i32, number: i32, descriptors: &[BorrowedFd]) {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        ancillary.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let (kind, number) = (kind.to_ne_bytes(), number.to_ne_bytes());
    // SAFETY: `init` has put the control socket there, and it stays open.
    let control = unsafe { BorrowedFd::borrow_raw(CONTROL) };
    let _ =
        sendmsg(control, &[IoSlice::new(&kind), IoSlice::new(&number)], &mut ancillary, SendFlags::NOSIGNAL);
}
