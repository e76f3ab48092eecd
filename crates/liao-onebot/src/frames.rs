//! Keeps one bad message from ending its connection.
//!
//! The WebSocket library gives up at a message that is too large and at text that is not UTF-8. Whatever else was on
//! its way would be lost with the connection, and a gateway sends the former whenever it is asked for a large video.

use std::{
    io::{self, Cursor},
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};

/// The largest WebSocket message that is read. A larger one is skipped.
pub const MAX_FRAME_BYTES: usize = 32 << 20;

/// A stream whose incoming text frames read as binary ones, and whose frames beyond [`MAX_FRAME_BYTES`] read as empty.
pub(crate) struct Lenient<S> {
    stream: BufReader<S>,
    next: Part,
    /// A rewritten header that the reader has yet to take.
    ready: Vec<u8>,
    /// The size of the current message's frames so far.
    message_bytes: u64,
}

enum Part {
    /// It ends with an empty line.
    Handshake {
        line_is_empty: bool,
    },
    /// It holds the bytes so far.
    Header(Vec<u8>),
    Payload {
        left: u64,
        is_kept: bool,
    },
}

impl<S: AsyncRead> Lenient<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self {
            stream: BufReader::new(stream),
            next: Part::Handshake { line_is_empty: false },
            ready: Vec::new(),
            message_bytes: 0,
        }
    }

    fn begin_frame(&mut self, mut header: FrameHeader, length: u64) -> io::Result<()> {
        let mut is_kept = true;
        if let OpCode::Data(kind) = header.opcode {
            let before = if kind == Data::Continue { self.message_bytes } else { 0 };
            self.message_bytes = before.saturating_add(length);
            is_kept = self.message_bytes <= MAX_FRAME_BYTES as u64;
            if !is_kept && header.is_final {
                tracing::warn!("skipped a gateway's frame of over {} MiB", MAX_FRAME_BYTES >> 20);
            }
            if kind == Data::Text {
                header.opcode = OpCode::Data(Data::Binary);
            }
        }
        self.next = Part::Payload { left: length, is_kept };
        header.format(if is_kept { length } else { 0 }, &mut self.ready).map_err(io::Error::other)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Lenient<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let room = out.remaining();
        while out.remaining() > 0 {
            if !this.ready.is_empty() {
                let count = this.ready.len().min(out.remaining());
                out.put_slice(this.ready.drain(..count).as_slice());
                continue;
            }
            if out.remaining() < room && this.stream.buffer().is_empty() {
                break;
            }
            let input = ready!(Pin::new(&mut this.stream).poll_fill_buf(context))?;
            let Some(&byte) = input.first() else { break };
            let mut used = 1;
            match &mut this.next {
                Part::Handshake { line_is_empty } => {
                    out.put_slice(&[byte]);
                    match byte {
                        b'\n' if *line_is_empty => this.next = Part::Header(Vec::new()),
                        b'\r' => {}
                        _ => *line_is_empty = byte == b'\n',
                    }
                }
                Part::Header(bytes) => {
                    bytes.push(byte);
                    if let Some((header, length)) =
                        FrameHeader::parse(&mut Cursor::new(bytes)).map_err(io::Error::other)?
                    {
                        this.begin_frame(header, length)?;
                    }
                }
                Part::Payload { left, is_kept } => {
                    used = (*left).min(input.len().min(out.remaining()) as u64) as usize;
                    if *is_kept {
                        out.put_slice(&input[..used]);
                    }
                    *left -= used as u64;
                    if *left == 0 {
                        this.next = Part::Header(Vec::new());
                    }
                }
            }
            Pin::new(&mut this.stream).consume(used);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Lenient<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
