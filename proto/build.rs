//! Compiles the `.proto` files with protox, so that no protoc is needed.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

/// The messages of the triage board.
const IN_JSON: &str = "Candidate DeleteRuleRequest Device Devices FeedItem Handled ListDevicesRequest ListRulesRequest \
                       MarkHandledResponse Match Position Rule Rules Sighting SubscribeRequest";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=saytag");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for package in ["v1", "internal"] {
        let mut files = fs::read_dir(format!("saytag/{package}"))?
            .map(|file| Ok(file?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        files.sort();
        let descriptors = protox::compile(files, ["."])?;
        fs::write(out.join(format!("{package}.descriptors")), prost::Message::encode_to_vec(&descriptors))?;
        let mut builder = tonic_prost_build::configure().build_transport(false).codec_path("crate::Codec");
        for name in IN_JSON.split(' ') {
            let attributes = "#[derive(serde::Serialize, serde::Deserialize)] #[serde(default)]";
            builder = builder.message_attribute(format!("saytag.v1.{name}"), attributes);
        }
        builder
            .enum_attribute("saytag.v1.FeedItem.kind", "#[derive(serde::Serialize, serde::Deserialize)]")
            .field_attribute("saytag.v1.Sighting.preview", r#"#[serde(serialize_with = "crate::triage::as_base64")]"#)
            .compile_fds(descriptors)?;
    }
    Ok(())
}
