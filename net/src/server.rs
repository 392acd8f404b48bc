//! Serves HTTP/1 and HTTP/2, and so gRPC, until told to stop.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::response::Response;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use axum_server::{Address, Handle, Server};
use hyper_util::rt::TokioTimer;
use rustls::ServerConfig;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use crate::client::{PING, PONG};

/// What calls in progress get to finish after a stop.
const GRACE: Duration = Duration::from_secs(5);
/// For the headers of a request.
const SILENCE: Duration = Duration::from_secs(30);
const MOST_STREAMS: u32 = 256;

/// Reads `HOST:PORT`. A port alone is on loopback.
pub fn address(typed: &str) -> Result<SocketAddr> {
    let whole = match typed.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => typed.to_owned(),
    };
    let found = whole.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.context("it is no address like 127.0.0.1:7443 or 0.0.0.0:7443")
}

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
    tls: Option<Arc<ServerConfig>>,
}

impl Listener {
    pub fn bind(address: SocketAddr, tls: Option<Arc<ServerConfig>>) -> Result<Self> {
        let socket = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?, socket, tls })
    }

    pub fn url(&self) -> String {
        self.url_at(self.address)
    }

    /// For another machine to open. If it listens on every address, this has the likeliest of them.
    pub fn link(&self) -> String {
        let is_virtual =
            |name: &str| ["docker", "br-", "virbr", "veth", "vmnet"].iter().any(|start| name.starts_with(start));
        let own =
            if_addrs::get_if_addrs().unwrap_or_default().into_iter().filter(|_| self.address.ip().is_unspecified());
        let best = own
            .min_by_key(|each| (each.ip().is_ipv6(), each.is_loopback(), is_virtual(&each.name), each.is_link_local()));
        self.url_at(best.map_or(self.address, |best| (best.ip(), self.address.port()).into()))
    }

    fn url_at(&self, address: SocketAddr) -> String {
        format!("{}://{address}", if self.tls.is_some() { "https" } else { "http" })
    }

    pub async fn serve(self, router: Router, stop: CancellationToken) -> Result<()> {
        let server = tuned(axum_server::from_tcp(self.socket)?, stop).acceptor(NoDelayAcceptor);
        let service = router.into_make_service_with_connect_info::<SocketAddr>();
        Ok(match self.tls {
            Some(tls) => {
                server
                    .map(|plain| RustlsAcceptor::new(RustlsConfig::from_config(tls)).acceptor(plain))
                    .serve(service)
                    .await
            }
            None => server.serve(service).await,
        }?)
    }
}

pub(crate) fn tuned<A: Address + Send + 'static>(mut server: Server<A>, stop: CancellationToken) -> Server<A> {
    server.http_builder().http1().header_read_timeout(SILENCE);
    let mut http2 = server.http_builder().http2();
    http2
        .timer(TokioTimer::new())
        .keep_alive_interval(PING)
        .keep_alive_timeout(PONG)
        .max_concurrent_streams(MOST_STREAMS);
    let handle = Handle::new();
    let server = server.handle(handle.clone());
    tokio::spawn(async move {
        stop.cancelled().await;
        handle.graceful_shutdown(Some(GRACE));
    });
    server
}

/// Cancels `stop` at Ctrl-C or SIGTERM.
pub fn stop_on_signal(stop: CancellationToken) -> Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::spawn(async move {
        tokio::select! { _ = tokio::signal::ctrl_c() => {}, _ = terminate.recv() => {} }
        stop.cancel();
    });
    Ok(())
}

/// tonic refuses a large message with OUT_OF_RANGE, where gRPC asks for RESOURCE_EXHAUSTED.
pub fn mend_refusal(status: Status) -> Status {
    match status.message().strip_prefix("Error, decoded message length too large: ") {
        Some(sizes) if status.code() == Code::OutOfRange => {
            Status::resource_exhausted(format!("the message is too large ({sizes}); send it in parts"))
        }
        _ => status,
    }
}

/// [`mend_refusal`] for a call that ends before its first response.
pub async fn mend_response(response: Response) -> Response {
    match Status::from_header_map(response.headers()) {
        Some(status) if status.code() == Code::OutOfRange => mend_refusal(status).into_http(),
        _ => response,
    }
}
