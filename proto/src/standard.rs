//! gRPC's standard services, which need no token.

use axum::Router;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::ServingStatus;

/// Adds health checks and reflection for `services`. They stop being healthy at `stop`.
pub async fn with_health_and_reflection(router: Router, services: &[&'static str], stop: CancellationToken) -> Router {
    let (reporter, health) = tonic_health::server::health_reporter();
    let names = [services, &[""]].concat();
    let report = async move |status| {
        for name in &names {
            reporter.set_service_status(name, status).await;
        }
    };
    report(ServingStatus::Serving).await;
    tokio::spawn(async move {
        stop.cancelled().await;
        report(ServingStatus::NotServing).await;
    });
    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(crate::v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        services
            .iter()
            .chain(&["grpc.health.v1.Health"])
            .fold(builder, |builder, name| builder.with_service_name(*name))
    };
    let whole = "the descriptors are compiled in";
    let routes = Routes::from(router).add_service(health);
    routes
        .add_service(reflection().build_v1().expect(whole))
        .add_service(reflection().build_v1alpha().expect(whole))
        .into_axum_router()
}
