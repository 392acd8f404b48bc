use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::{Card, Run, Server, block_on, own_host};

/// A relay in front of a server, which can be cut.
pub struct Link {
    pub url: String,
    /// Whether it is up, and how often it has gone silent.
    state: Arc<watch::Sender<(bool, usize)>>,
    dead_request_count: Arc<AtomicUsize>,
}

impl Link {
    pub fn to(server: &Server) -> Self {
        Self::with_round_trip(server, Duration::ZERO)
    }

    /// Every response is delayed by at least `round_trip`.
    pub fn with_round_trip(server: &Server, round_trip: Duration) -> Self {
        let (state, target) = (Arc::new(watch::Sender::new((true, 0))), server.address().to_owned());
        let listener = block_on(TcpListener::bind((own_host(), 0))).unwrap();
        let dead_request_count = Arc::<AtomicUsize>::default();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let link = Self { url, state: state.clone(), dead_request_count: dead_request_count.clone() };
        let relay = async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut state, target) = (state.subscribe(), target.clone());
                let dead_request_count = dead_request_count.clone();
                tokio::spawn(async move {
                    let (true, silences) = *state.borrow_and_update() else { return };
                    let Ok(mut far) = TcpStream::connect(target).await else { return };
                    let (near_reader, near_writer) = near.split();
                    let (far_reader, far_writer) = far.split();
                    tokio::select! {
                        _ = forward(near_reader, far_writer, Duration::ZERO) => {}
                        _ = forward(far_reader, near_writer, round_trip) => {}
                        _ = state.changed() => {}
                    }
                    if state.borrow().1 != silences {
                        count_requests(&mut near, &dead_request_count).await.ok();
                        std::future::pending::<()>().await;
                    }
                });
            }
        };
        block_on(async { drop(tokio::spawn(relay)) });
        link
    }

    pub fn login(&self, card: &Card, token: &str) {
        Run::of(card.command(&format!("login {}", self.url)).env("SAYTAG_TOKEN", token)).succeeded();
    }

    /// Down, it closes every connection.
    pub fn set_up(&self, is_up: bool) {
        self.state.send_modify(|state| state.0 = is_up);
    }

    /// The open connections die without closing. New ones work.
    pub fn go_silent(&self) {
        self.state.send_modify(|state| state.1 += 1);
    }

    /// The calls that clients have started on connections that had gone silent.
    pub fn count_requests_on_dead_connections(&self) -> usize {
        self.dead_request_count.load(SeqCst)
    }
}

/// Copies until `reader` ends, and holds each chunk back for `delay`.
async fn forward(
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    delay: Duration,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = reader.read(&mut buffer).await? {
        tokio::time::sleep(delay).await;
        writer.write_all(&buffer[..length]).await?;
    }
    Ok(())
}

/// Discards HTTP/2 frames until `reader` ends, and counts those that start a request.
async fn count_requests(reader: &mut TcpStream, request_count: &AtomicUsize) -> std::io::Result<()> {
    const HEADERS_FRAME: u8 = 1;
    loop {
        let mut header = [0; 9];
        reader.read_exact(&mut header).await?;
        request_count.fetch_add(usize::from(header[3] == HEADERS_FRAME), SeqCst);
        let payload_bytes = u32::from_be_bytes([0, header[0], header[1], header[2]]);
        reader.read_exact(&mut vec![0; payload_bytes as usize]).await?;
    }
}
