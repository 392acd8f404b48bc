//! How a command reaches the server or daemon that holds its home folder.
//!
//! The way in is a Unix socket that only the user can open. Where there can be none, as on Windows
//! or below a long path, it is a port on loopback with a token. The file `door` says which.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use saytag_files::atomic;
use saytag_files::home::Lock;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::transport::Endpoint;

use crate::client::{Channel, with_token};
use crate::server::Listener;
use crate::{bearer, is_secret, random_hex};

const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub enum Entered {
    /// Nobody else is at home.
    Alone(Lock),
    Door(Channel),
}

/// Waits while another command has the folder, and calls `busy` once if so.
pub async fn enter(home: &Path, busy: impl FnOnce()) -> Result<Entered> {
    let mut busy = Some(busy);
    loop {
        if let Some(lock) = Lock::try_take(&home.join("lock"))? {
            // A door that a killed process left must not lead the next command to a stranger's port.
            fs::remove_file(home.join("door")).ok();
            return Ok(Entered::Alone(lock));
        }
        if let Some((url, token)) = fs::read_to_string(home.join("door")).unwrap_or_default().split_once('\n')
            && let Ok(channel) = Endpoint::from_shared(url.to_owned())?.connect().await
        {
            return Ok(Entered::Door(with_token(channel, token)?));
        }
        busy.take().into_iter().for_each(|busy| busy());
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

pub struct Door {
    way: Way,
    home: PathBuf,
    pub url: String,
}

enum Way {
    #[cfg(unix)]
    Socket(std::os::unix::net::UnixListener),
    Port(Listener, String),
}

impl Door {
    /// The caller holds the folder's lock.
    pub fn open(home: &Path) -> Result<Self> {
        let token = random_hex(16);
        let (way, url) = Self::socket(home).or_else(|_| {
            let listener = Listener::bind(([127, 0, 0, 1], 0).into(), None)?;
            let url = listener.url();
            anyhow::Ok((Way::Port(listener, token.clone()), url))
        })?;
        atomic::replace_private(&home.join("door"), |out| Ok(write!(out, "{url}\n{token}")?))?;
        Ok(Self { way, home: home.to_owned(), url })
    }

    #[cfg(unix)]
    fn socket(home: &Path) -> Result<(Way, String)> {
        use std::os::unix::fs::PermissionsExt;
        // The home folder may be open to others, so the socket has a closed one around it.
        let (folder, path) = (home.join("run"), home.join("run/socket"));
        saytag_files::home::create(&folder)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        fs::remove_file(&path).ok();
        let socket = std::os::unix::net::UnixListener::bind(&path)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
        socket.set_nonblocking(true)?;
        Ok((Way::Socket(socket), format!("unix://{}", path.display())))
    }

    #[cfg(not(unix))]
    fn socket(_: &Path) -> Result<(Way, String)> {
        anyhow::bail!("this system has no Unix sockets")
    }

    pub async fn serve(self, router: Router, stop: CancellationToken) -> Result<()> {
        let outcome = match self.way {
            #[cfg(unix)]
            Way::Socket(socket) => Ok(crate::server::tuned(axum_server::from_unix(socket)?, stop)
                .serve(router.into_make_service())
                .await?),
            Way::Port(listener, token) => listener.serve(guarded(router, token), stop).await,
        };
        ["door", "run/socket"].iter().for_each(|name| _ = fs::remove_file(self.home.join(name)));
        outcome
    }
}

/// Lets in only the gRPC calls that bear `token`.
pub fn guarded(router: Router, token: String) -> Router {
    router.layer(middleware::from_fn(move |request: Request, next: Next| {
        let is_known = bearer(request.headers()).is_some_and(|given| is_secret(given, &token));
        async move {
            match is_known {
                true => next.run(request).await,
                false => Status::unauthenticated("the token is missing or wrong; send `authorization: Bearer TOKEN`")
                    .into_http(),
            }
        }
    }))
}
