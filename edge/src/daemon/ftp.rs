//! `--ftp`: cameras upload into the watched directory. They can add to it, but not read, change or delete what is there.

use std::fmt::{self, Debug};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, future};
use libunftp::options::ActivePassiveMode;
use libunftp::{Server, ServerBuilder};
use rustls::ServerConfig;
use saytag_common::profile::read_system_clock;
use saytag_files::{catch_bug, locked};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::io::ReaderStream;
use tonic::async_trait;
use unftp_core::auth::{AuthenticationError, Authenticator, Credentials, DefaultUser, Principal};
use unftp_core::storage::{self, ErrorKind, Fileinfo, StorageBackend};
use unftp_sbe_fs::{Filesystem, Meta};

use super::Daemon;
use super::incoming::Incoming;
use super::uploads::{Connection, Uploads, is_temporary};
use crate::card::is_clutter;
use crate::report::Event;

pub const USER: &str = "saytag";
const PASSIVE_PORTS: RangeInclusive<u16> = 50_000..=50_099;
const MAX_FILE_BYTES: u64 = 16 << 30;
const MAX_CONNECTION_COUNT: usize = 64;
/// Wrong passwords are answered one at a time, each after this delay.
const LOGIN_FAILURE_DELAY: Duration = Duration::from_secs(1);
/// After a failed `accept`, as when the process has no file descriptors left.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);
/// A camera that goes out of range closes nothing. Its connection is dropped after a few times this interval.
const KEEPALIVE: Duration = Duration::from_secs(20);
const BUSY_REPLY: &[u8] = b"421 saytag takes 64 connections at once; try again later\r\n";

pub struct Ftp {
    pub daemon: Arc<Daemon>,
    pub uploads: Arc<Uploads>,
    pub root: PathBuf,
    pub password: String,
    pub tls: Arc<ServerConfig>,
    /// Other machines may leave out TLS.
    pub allows_plain: bool,
}

impl Ftp {
    /// Returns the address that it listens on.
    pub async fn start(mut self, address: SocketAddr) -> Result<SocketAddr> {
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen for FTP on {address}"))?;
        let address = listener.local_addr()?;
        // A client that closes with a ticket unread resets the connection, and may lose the end of its upload.
        Arc::make_mut(&mut self.tls).send_tls13_tickets = 0;
        self.daemon.clone().supervisor.spawn_task("the FTP server", self.accept_connections(listener));
        Ok(address)
    }

    async fn accept_connections(self, listener: TcpListener) -> Result<()> {
        let connection_permits = Arc::new(Semaphore::new(MAX_CONNECTION_COUNT));
        let login_lock = Arc::default();
        loop {
            let (mut stream, peer) = self.accept_with_backoff(&listener).await;
            let log = ClientLog { daemon: self.daemon.clone(), address: peer.ip().to_canonical() };
            let Ok(permit) = connection_permits.clone().try_acquire_owned() else {
                log.report(format_args!("refused, as {MAX_CONNECTION_COUNT} connections are open"));
                stream.write_all(BUSY_REPLY).await.ok();
                continue;
            };
            let keepalive = TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE / 4);
            SockRef::from(&stream).set_tcp_keepalive(&keepalive).ok();
            let password =
                Password { password: self.password.clone(), lock: Arc::clone(&login_lock), log: log.clone() };
            match self.build_server(password, log.clone()) {
                Ok(server) => {
                    tokio::spawn(async move {
                        server.service(stream).await.ok();
                        drop(permit);
                    });
                }
                Err(error) => log.report(format_args!("cannot serve the connection: {error:#}")),
            }
        }
    }

    async fn accept_with_backoff(&self, listener: &TcpListener) -> (TcpStream, SocketAddr) {
        let mut is_reported = false;
        loop {
            match listener.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if !is_reported => {
                    self.daemon.report(Event::Note(format!("FTP: cannot accept connections: {error}; retrying.")));
                    is_reported = true;
                }
                Err(_) => {}
            }
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
        }
    }

    fn build_server(&self, password: Password, log: ClientLog) -> Result<Server<Storage, DefaultUser>> {
        let needs_tls = !self.allows_plain && !log.address.is_loopback();
        let logger = slog::Logger::root(TlsFailureDrain(AssertUnwindSafe(log.clone())), slog::o!());
        let session = Arc::new(Session {
            confined: Filesystem::new(&self.root).with_context(|| format!("cannot open {}", self.root.display()))?,
            root: self.root.clone(),
            uploads: self.uploads.clone(),
            connection: Mutex::new(self.uploads.connect(log.address)),
            log,
        });
        let builder = ServerBuilder::with_authenticator(Box::new(move || Storage(session.clone())), Arc::new(password))
            .greeting("saytag")
            .logger(logger)
            .active_passive_mode(ActivePassiveMode::ActiveAndPassive)
            .passive_ports(PASSIVE_PORTS)
            .ftps_manual::<PathBuf>(self.tls.clone())
            .ftps_required(needs_tls, needs_tls)
            // Not every camera resumes the TLS session for its data, and none can without a ticket.
            .ftps_session_reuse(false);
        Ok(builder.build()?)
    }
}

/// Prints messages about one client on the daemon's console.
#[derive(Clone)]
struct ClientLog {
    daemon: Arc<Daemon>,
    address: IpAddr,
}

impl ClientLog {
    fn report(&self, message: fmt::Arguments) {
        // The client chooses file names, and must not control the terminal with them.
        let message = message.to_string().replace(char::is_control, " ");
        self.daemon.report(Event::Note(format!("FTP client {}: {message}.", self.address)));
    }
}

/// libunftp reports a failed TLS handshake only in its log.
struct TlsFailureDrain(AssertUnwindSafe<ClientLog>);

impl slog::Drain for TlsFailureDrain {
    type Ok = ();
    type Err = slog::Never;

    fn log(&self, record: &slog::Record, _: &slog::OwnedKVList) -> Result<(), slog::Never> {
        if record.level().is_at_least(slog::Level::Warning) && record.msg().to_string().contains("TLS") {
            self.0.report(format_args!("TLS failed ({}); check the camera's FTPS settings", record.msg()));
        }
        Ok(())
    }
}

struct Password {
    password: String,
    /// Shared by all connections.
    lock: Arc<tokio::sync::Mutex<()>>,
    log: ClientLog,
}

impl Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Password").finish_non_exhaustive()
    }
}

#[async_trait]
impl Authenticator for Password {
    async fn authenticate(&self, user: &str, given: &Credentials) -> Result<Principal, AuthenticationError> {
        let _login_guard = self.lock.lock().await;
        if user.eq_ignore_ascii_case(USER)
            && given.password.as_ref().is_some_and(|given| saytag_net::is_secret(given, &self.password))
        {
            return Ok(Principal { username: USER.into() });
        }
        self.log.report(format_args!("login failed, as the user name or the password is wrong"));
        tokio::time::sleep(LOGIN_FAILURE_DELAY).await;
        Err(AuthenticationError::BadPassword)
    }
}

/// One control connection. It lives until its last transfer has ended.
struct Session {
    confined: Filesystem,
    root: PathBuf,
    uploads: Arc<Uploads>,
    connection: Mutex<Connection>,
    log: ClientLog,
}

impl Drop for Session {
    fn drop(&mut self) {
        let connection_id = self.uploads.disconnect(&locked(&self.connection));
        let uploads = self.uploads.clone();
        crate::runtime().spawn_blocking(move || uploads.report_leftovers(&connection_id));
    }
}

struct Storage(Arc<Session>);

impl Debug for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Storage").field(&self.0.root).finish()
    }
}

fn deny<T>() -> storage::Result<T> {
    Err(ErrorKind::PermissionDenied.into())
}

impl Storage {
    /// The real path of a file in a directory that exists, inside the root whatever links or dots lead to it.
    fn get_real_path(&self, path: &Path) -> storage::Result<PathBuf> {
        let root = &self.0.root;
        let relative: PathBuf =
            path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir)).collect();
        let name = relative.file_name().ok_or(ErrorKind::FileNameNotAllowedError)?;
        let directory = root.join(relative.parent().unwrap_or(Path::new(""))).canonicalize()?;
        match directory.strip_prefix(root.canonicalize()?) {
            Ok(subdirectory) if !is_clutter(&relative) || is_temporary(&relative) => {
                Ok(root.join(subdirectory).join(name))
            }
            _ => deny(),
        }
    }

    /// Logs the failure of `command`, and converts it to the reply's error.
    fn log_failure(&self, command: &str, path: &Path, error: anyhow::Error) -> storage::Error {
        self.0.log.report(format_args!("{command} {} failed: {error:#}", path.display()));
        match error.downcast().unwrap_or_else(io::Error::other) {
            error if error.kind() == io::ErrorKind::FileTooLarge => ErrorKind::ExceededStorageAllocationError.into(),
            error => error.into(),
        }
    }

    async fn run_blocking<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Uploads, &mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.0.clone();
        let task = move || catch_bug(|| operation(&session.uploads, &mut locked(&session.connection)));
        tokio::task::spawn_blocking(task).await?
    }

    async fn receive_file(&self, input: impl AsyncRead + Unpin, target: PathBuf) -> Result<u64> {
        let _transfer_guard = self.0.uploads.begin_transfer(&target);
        let chunks =
            ReaderStream::with_capacity(input, 256 << 10).take_while(|chunk| future::ready(!is_unclean_close(chunk)));
        let (incoming, size) = Incoming::receive(&target, MAX_FILE_BYTES, chunks).await?;
        self.run_blocking(move |uploads, connection| {
            uploads.accept_file(connection, &incoming.0, &target, read_system_clock())
        })
        .await?;
        Ok(size)
    }
}

#[async_trait]
impl StorageBackend<DefaultUser> for Storage {
    type Metadata = Meta;

    async fn put<P: AsRef<Path> + Send + Debug, R: AsyncRead + Send + Sync + Unpin + 'static>(
        &self,
        _: &DefaultUser,
        input: R,
        path: P,
        start: u64,
    ) -> storage::Result<u64> {
        // What is there under that name may be another shot, so nothing is appended to it.
        if start > 0 {
            return Err(ErrorKind::CommandNotImplemented.into());
        }
        let target = self.get_real_path(path.as_ref())?;
        let result = self.receive_file(input, target).await;
        result.map_err(|error| self.log_failure("the upload of", path.as_ref(), error))
    }

    async fn rename<P: AsRef<Path> + Send + Debug>(&self, _: &DefaultUser, from: P, to: P) -> storage::Result<()> {
        let source = self.get_real_path(from.as_ref())?;
        let target = self.get_real_path(to.as_ref())?;
        let rename = move |uploads: &Uploads, connection: &mut Connection| {
            uploads.rename_file(connection, &source, &target, read_system_clock())
        };
        self.run_blocking(rename).await.map_err(|error| self.log_failure("renaming", from.as_ref(), error))
    }

    async fn del<P: AsRef<Path> + Send + Debug>(&self, _: &DefaultUser, path: P) -> storage::Result<()> {
        let real_path = self.get_real_path(path.as_ref())?;
        let result = self.run_blocking(move |uploads, connection| uploads.delete_file(connection, &real_path)).await;
        result.map_err(|error| self.log_failure("deleting", path.as_ref(), error))
    }

    async fn get<P: AsRef<Path> + Send + Debug>(
        &self,
        _: &DefaultUser,
        _: P,
        _: u64,
    ) -> storage::Result<Box<dyn AsyncRead + Send + Sync + Unpin>> {
        deny()
    }

    async fn rmd<P: AsRef<Path> + Send + Debug>(&self, _: &DefaultUser, _: P) -> storage::Result<()> {
        deny()
    }

    async fn metadata<P: AsRef<Path> + Send + Debug>(&self, user: &DefaultUser, path: P) -> storage::Result<Meta> {
        let Ok(real_path) = self.get_real_path(path.as_ref()) else {
            return self.0.confined.metadata(user, path).await;
        };
        let result =
            self.run_blocking(move |uploads, connection| Ok(uploads.resolve_path(connection, &real_path))).await;
        let resolved = result.map_err(|error| self.log_failure("looking up", path.as_ref(), error))?;
        self.0.confined.metadata(user, resolved.strip_prefix(&self.0.root).unwrap_or(path.as_ref())).await
    }

    async fn list<P: AsRef<Path> + Send + Debug>(
        &self,
        user: &DefaultUser,
        path: P,
    ) -> storage::Result<Vec<Fileinfo<PathBuf, Meta>>> {
        self.0.confined.list(user, path).await
    }

    async fn mkd<P: AsRef<Path> + Send + Debug>(&self, user: &DefaultUser, path: P) -> storage::Result<()> {
        self.0.confined.mkd(user, path).await
    }

    async fn cwd<P: AsRef<Path> + Send + Debug>(&self, user: &DefaultUser, path: P) -> storage::Result<()> {
        self.0.confined.cwd(user, path).await
    }
}

/// Many clients close the connection without ending TLS first, or without waiting for our answer to that.
/// A file that was truncated is replaced when it comes again.
fn is_unclean_close<T>(read: &io::Result<T>) -> bool {
    read.as_ref().is_err_and(|error| matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe))
}
