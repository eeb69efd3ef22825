//! The host's handle on a jail's first process.

use super::diagnosis::{Step, explain};
use super::init::{self, message};
use super::plan::Plan;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, SocketFlags,
    SocketType,
};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use tokio::io::Interest;
use tokio::net::UnixStream;

/// Dropping it kills the jail and waits until it is gone.
pub(super) struct Init {
    id: libc::pid_t,
    control: OwnedFd,
}

pub(super) struct Message {
    pub kind: i32,
    pub number: i32,
    pub descriptors: Vec<OwnedFd>,
}

impl Init {
    /// It dies with the calling thread.
    pub(super) fn start(plan: &Plan, stdio: [OwnedFd; 3], ruleset: &OwnedFd) -> io::Result<Self> {
        let (control, theirs) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let [stdin, stdout, stderr] = &stdio;
        let id = init::start(plan, [stdin, stdout, stderr, &theirs, ruleset].map(AsRawFd::as_raw_fd))?;
        Ok(Self { id, control })
    }

    /// Blocks.
    pub(super) fn receive(&self) -> io::Result<Message> {
        let (mut kind, mut number) = ([0; 4], [0; 4]);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        let mut parts = [IoSliceMut::new(&mut kind), IoSliceMut::new(&mut number)];
        let received = rustix::io::retry_on_intr(|| {
            net::recvmsg(&self.control, &mut parts, &mut ancillary, RecvFlags::CMSG_CLOEXEC)
        })?;
        if received.bytes == 0 {
            return Err(io::Error::other("its first process died"));
        }
        let rights = ancillary.drain().filter_map(|part| {
            if let RecvAncillaryMessage::ScmRights(rights) = part { Some(rights) } else { None }
        });
        Ok(Message {
            kind: i32::from_ne_bytes(kind),
            number: i32::from_ne_bytes(number),
            descriptors: rights.flatten().collect(),
        })
    }

    /// Waits for the message that ends the run.
    pub(super) async fn ended(&self) -> io::Result<Message> {
        rustix::io::ioctl_fionbio(&self.control, true)?;
        let socket = UnixStream::from_std(self.control.try_clone()?.into())?;
        socket.async_io(Interest::READABLE, || self.receive()).await
    }

    pub(super) fn go_on(&self) -> io::Result<()> {
        Ok(net::send(&self.control, &[0], SendFlags::NOSIGNAL).map(drop)?)
    }
}

impl Message {
    /// This message, if it is of the expected kind; otherwise the failure that it reports.
    pub(super) fn expect(self, kind: i32, mount_targets: &[String]) -> Result<Self, String> {
        let cause = io::Error::from_raw_os_error(self.number);
        match self.kind {
            actual if actual == kind => Ok(self),
            message::NO_NAMESPACES => Err(explain(Step::UsingNamespaces, &cause)),
            message::NOT_CONFINED => Err(format!("its limits cannot be applied: {cause}")),
            message::NOT_STARTED => Err(format!("the program does not start in it: {cause}")),
            index => {
                let target = mount_targets.get(index as usize).map_or("", String::as_str);
                if target == "/proc" {
                    return Err(explain(Step::MountingProc, &cause));
                }
                Err(format!(
                    "{target} cannot be mounted: {cause}; a writable folder must have no mount point below it"
                ))
            }
        }
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        // SAFETY: the process is our child and has not been reaped, so the ID is still its own.
        unsafe {
            libc::kill(self.id, libc::SIGKILL);
            while libc::waitpid(self.id, &mut 0, libc::__WALL) < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
    }
}
