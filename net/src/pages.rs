//! What all pages share: their style, their headers, their errors, and the key in a link.

use axum::Router;
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;

use crate::is_secret;

/// A page runs only its own scripts, loads nothing from other hosts, and cannot be framed or embedded by them.
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src blob:; \
         connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// Serves each text under its name. The empty name is the page.
pub fn files<S: Clone + Send + Sync + 'static>(own: &[(&'static str, &'static str)]) -> Router<S> {
    let shared =
        [("common.css", include_str!("../pages/common.css")), ("common.js", include_str!("../pages/common.js"))];
    own.iter().chain(&shared).fold(Router::new(), |router, &(name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        router.route(&format!("/{name}"), get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}

/// Serves a page below `/NAME/`, so that its own links can be relative.
pub fn below(name: &str, page: Router) -> Router {
    let whole = format!("/{name}/");
    let router = Router::new().nest(&whole, page).route(&format!("/{name}"), get(Redirect::temporary(&whole)));
    router.layer(middleware::map_response(async |mut response: Response| {
        let headers = response.headers_mut();
        HEADERS.iter().for_each(|&(name, value)| _ = headers.insert(name, HeaderValue::from_static(value)));
        headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        response
    }))
}

/// The same below a secret. It is in no cookie, which a browser would send to every other port of the host too.
pub fn behind(key: String, page: Router) -> Router {
    // A router of its own, so that the key is checked before any route is looked up.
    Router::new().fallback_service(below(&key, page)).layer(middleware::from_fn(move |request: Request, next: Next| {
        let is_known = request.uri().path().split('/').nth(1).is_some_and(|given| is_secret(given, &key));
        async move {
            match is_known {
                true => next.run(request).await,
                false => {
                    (StatusCode::FORBIDDEN, "This link has no key, or an old one. Open the link that saytag printed.")
                        .into_response()
                }
            }
        }
    }))
}

/// As the context of an error, it says that trying again is of no use.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the photo has been moved or replaced, or saytag does not know it")]
    Unknown,
    #[error("it is refused")]
    Unacceptable,
}

/// It reaches the page as plain text.
pub struct Trouble(anyhow::Error);

pub type Answer<T> = Result<T, Trouble>;

impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let status = match self.0.downcast_ref() {
            Some(Refusal::Unknown) => StatusCode::NOT_FOUND,
            Some(Refusal::Unacceptable) => StatusCode::UNPROCESSABLE_ENTITY,
            None => StatusCode::CONFLICT,
        };
        (status, format!("{:#}", self.0)).into_response()
    }
}

/// Runs work that waits for the disk off the threads that serve.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> anyhow::Result<T> + Send + 'static) -> Answer<T> {
    Ok(tokio::task::spawn_blocking(work).await??)
}
