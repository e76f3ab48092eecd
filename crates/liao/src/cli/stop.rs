//! Being asked to stop.

pub use self::system::Stop;

#[cfg(unix)]
mod system {
    use std::io;

    use tokio::signal::unix::{Signal, SignalKind, signal};

    /// Takes over Ctrl-C and SIGTERM, and resolves each time one comes.
    pub struct Stop {
        interrupt: Signal,
        terminate: Signal,
    }

    impl Stop {
        pub fn listen() -> io::Result<Self> {
            Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
        }

        pub async fn asked(&mut self) {
            tokio::select! {
                _ = self.interrupt.recv() => {}
                _ = self.terminate.recv() => {}
            }
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io;

    use tokio::signal::windows::{
        CtrlBreak, CtrlC, CtrlClose, CtrlShutdown, ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown,
    };

    /// Takes over Ctrl-C, Ctrl-Break, the closing of the window and a shutdown, and resolves each time one comes.
    pub struct Stop {
        interrupt: CtrlC,
        breaking: CtrlBreak,
        closing: CtrlClose,
        shutdown: CtrlShutdown,
    }

    impl Stop {
        pub fn listen() -> io::Result<Self> {
            Ok(Self {
                interrupt: ctrl_c()?,
                breaking: ctrl_break()?,
                closing: ctrl_close()?,
                shutdown: ctrl_shutdown()?,
            })
        }

        pub async fn asked(&mut self) {
            tokio::select! {
                _ = self.interrupt.recv() => {}
                _ = self.breaking.recv() => {}
                _ = self.closing.recv() => {}
                _ = self.shutdown.recv() => {}
            }
        }
    }
}
