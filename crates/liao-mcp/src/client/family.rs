//! Ends a process together with all that it has started, as launchers such as `npx` do, and also if liao is killed.

pub use self::system::Family;

#[cfg(unix)]
mod system {
    use std::process::Stdio;

    use anyhow::Context;
    use tokio::process::{Child, Command};

    /// The process group of a shell that kills the group when its input closes. Only liao holds that pipe, so the kernel
    /// closes it however liao ends.
    pub struct Family {
        warden: Child,
    }

    impl Family {
        pub fn new() -> anyhow::Result<Self> {
            let mut warden = Command::new("/bin/sh");
            warden.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]).env_clear().current_dir("/");
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
            Ok(Self { warden: warden.spawn().context("cannot start /bin/sh")? })
        }

        pub fn spawn(&self, command: &mut Command) -> anyhow::Result<Child> {
            let group = self.warden.id().context("/bin/sh has ended")?;
            Ok(command.process_group(group.try_into()?).spawn()?)
        }

        pub async fn end(mut self) {
            // Waiting closes its input.
            let _ = self.warden.wait().await;
        }
    }
}

#[cfg(windows)]
mod system {
    use anyhow::Context;
    use tokio::process::{Child, Command};
    use win32job::{ExtendedLimitInfo, Job};

    /// Gives a process a hidden console of its own, which a Ctrl-C in liao's does not reach.
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    /// A job whose processes Windows kills when liao's handle to it closes.
    pub struct Family {
        job: Job,
    }

    impl Family {
        pub fn new() -> anyhow::Result<Self> {
            Ok(Self { job: Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())? })
        }

        pub fn spawn(&self, command: &mut Command) -> anyhow::Result<Child> {
            let child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
            self.job.assign_process(child.raw_handle().context("it has ended")? as isize)?;
            Ok(child)
        }

        pub async fn end(self) {}
    }
}
