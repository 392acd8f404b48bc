//! The triage board: its files, and `saytag.v1.Triage` in JSON. Errors come as gRPC's headers.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Extension;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use futures::StreamExt;
use saytag_net::pages;
use saytag_proto::v1::FeedItem;
use saytag_proto::v1::triage_server::Triage;
use serde::de::DeserializeOwned;
use serde_json::json;
use tonic::{Request, Status};

use super::guard::{self, Caller};
use super::{Answer, Answers, Api, Cloud};

fn method<T, U, F>(cloud: &Arc<Cloud>, call: fn(Api, Request<T>) -> F, reply: fn(U) -> Response) -> MethodRouter
where
    T: DeserializeOwned + Send + 'static,
    U: 'static,
    F: Future<Output = Answer<U>> + Send + 'static,
{
    let cloud = cloud.clone();
    post(async move |Extension(caller): Extension<Caller>, Json(message): Json<T>| {
        let mut request = Request::new(message);
        request.extensions_mut().insert(caller);
        call(Api(cloud), request).await.map_or_else(Status::into_http, |response| reply(response.into_inner()))
    })
}

fn object<T: serde::Serialize>(message: T) -> Response {
    Json(message).into_response()
}

fn lines(items: Answers<FeedItem>) -> Response {
    let line = |item: Result<FeedItem, Status>| {
        let error = |status: Status| json!({ "code": status.code() as i32, "error": status.message() });
        item.map_or_else(|status| Ok(error(status).to_string()), |item| serde_json::to_string(&item))
            .map(|text| text + "\n")
    };
    ([("content-type", "application/x-ndjson")], Body::from_stream(items.map(line))).into_response()
}

pub fn router(cloud: &Arc<Cloud>) -> Router {
    let calls = Router::new()
        .route("/Subscribe", method(cloud, |api, call| async move { api.subscribe(call).await }, lines))
        .route("/MarkHandled", method(cloud, |api, call| async move { api.mark_handled(call).await }, object))
        .route("/PutRule", method(cloud, |api, call| async move { api.put_rule(call).await }, object))
        .route("/DeleteRule", method(cloud, |api, call| async move { api.delete_rule(call).await }, object))
        .route("/ListRules", method(cloud, |api, call| async move { api.list_rules(call).await }, object))
        .route("/ListDevices", method(cloud, |api, call| async move { api.list_devices(call).await }, object))
        .route_layer(middleware::from_fn_with_state(cloud.clone(), guard::admit));
    let files = pages::files(&[
        ("", include_str!("../../pages/board.html")),
        ("board.css", include_str!("../../pages/board.css")),
        ("board.js", include_str!("../../pages/board.js")),
        ("feed.js", include_str!("../../pages/feed.js")),
        ("matches.js", include_str!("../../pages/matches.js")),
        ("rules.js", include_str!("../../pages/rules.js")),
    ]);
    pages::below("board", files.merge(calls)).route("/", get(Redirect::temporary("/board/")))
}
