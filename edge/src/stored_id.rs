//! Ids that are stored on disk or on the server.
//!
//! The hashed text is part of the stored formats. It is spelled out here, so that renaming a type changes no id.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::civil::DateTime;
use saytag_common::Tag;

/// The triage id of a recognized memo. It excludes the shot id, which can change when a shot's second file arrives.
pub fn hash_recognized_sighting(shot_name: &str, capture_time: Option<DateTime>, memo_hash: [u8; 16]) -> blake3::Hash {
    let time_text = encode_option(capture_time.map(|time| quote_text(&time.strftime("%F %T").to_string())));
    let memo_text = memo_hash.map(|byte| byte.to_string()).join(", ");
    blake3::hash(format!("{shot_name} {time_text} MemoHash([{memo_text}])").as_bytes())
}

/// The triage id of a shot whose memo cannot be read. All files of the shot give the same id.
pub fn hash_unread_shot(shot_name: &str, capture_time: DateTime, camera_serial: Option<&str>) -> blake3::Hash {
    let serial_text = encode_option(camera_serial.map(quote_text));
    blake3::hash(format!("{shot_name} {capture_time} {serial_text}").as_bytes())
}

/// The triage id of an unreadable file that has no capture time.
pub fn hash_unread_file(absolute_path: &str, modified: Option<SystemTime>) -> blake3::Hash {
    let time_text = encode_option(modified.map(encode_time));
    blake3::hash(format!("{absolute_path} {time_text}").as_bytes())
}

/// The profile's shot key for a sidecar that has no photo.
pub fn hash_orphan_sidecar(shot_name: &str, keywords: &[Tag]) -> blake3::Hash {
    let mut items = Vec::new();
    for tag in keywords {
        items.push(format!("Tag {{ spelling: {}, key: {} }}", quote_text(tag.spelling()), quote_text(tag.key())));
    }
    blake3::hash(format!("{shot_name} [{}]", items.join(", ")).as_bytes())
}

/// The name of a crash marker. `version` is the file's size and modification time.
pub fn hash_crash_marker(absolute_path: &str, version: Option<(u64, SystemTime)>) -> blake3::Hash {
    let version_text = encode_option(version.map(encode_file_version));
    blake3::hash(format!("{absolute_path} {version_text}").as_bytes())
}

/// The cache key of a thumbnail.
pub fn hash_thumbnail(photo: &Path, version: (u64, SystemTime), side_pixels: u32) -> blake3::Hash {
    let mut path_text = String::new();
    for chunk in photo.as_os_str().as_encoded_bytes().utf8_chunks() {
        path_text += &escape_text(chunk.valid());
        for byte in chunk.invalid() {
            path_text += &format!("\\x{byte:02X}");
        }
    }
    blake3::hash(format!("\"{path_text}\" {} {side_pixels}", encode_file_version(version)).as_bytes())
}

fn encode_option(value: Option<String>) -> String {
    match value {
        Some(value) => format!("Some({value})"),
        None => "None".to_owned(),
    }
}

fn encode_file_version((size, modified): (u64, SystemTime)) -> String {
    format!("Stamp({size}, {})", encode_time(modified))
}

fn encode_time(time: SystemTime) -> String {
    const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
    let nanoseconds = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let seconds = nanoseconds.div_euclid(NANOSECONDS_PER_SECOND);
    let fraction = nanoseconds.rem_euclid(NANOSECONDS_PER_SECOND);
    format!("SystemTime {{ tv_sec: {seconds}, tv_nsec: {fraction} }}")
}

fn quote_text(text: &str) -> String {
    format!("\"{}\"", escape_text(text))
}

fn escape_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character == '\'' {
            escaped.push(character);
        } else {
            escaped.extend(character.escape_debug());
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Each expected text is what version 0.1.0 hashed for the same arguments.
    #[test]
    fn ids_equal_those_of_the_first_release() {
        let capture_time = jiff::civil::datetime(2026, 6, 1, 10, 0, 0, 250_000_000);
        let modified = UNIX_EPOCH + Duration::new(1_780_308_000, 5);
        let before_1970 = UNIX_EPOCH - Duration::from_millis(1500);
        let memo_hash = std::array::from_fn(|index| index as u8 * 17);
        let keywords = [Tag::new("O'Neil \"Jr\""), Tag::new("ZU\u{308}RICH")];
        let cases = [
            (
                hash_recognized_sighting("img_1", Some(capture_time), memo_hash),
                r#"img_1 Some("2026-06-01 10:00:00") MemoHash([0, 17, 34, 51, 68, 85, 102, 119, 136, 153, 170, 187, 204, 221, 238, 255])"#,
            ),
            (
                hash_recognized_sighting("img_1", None, [0; 16]),
                "img_1 None MemoHash([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])",
            ),
            (hash_unread_shot("img_1", capture_time, Some("A\\7")), r#"img_1 2026-06-01T10:00:00.25 Some("A\\7")"#),
            (hash_unread_shot("img_1", capture_time, None), "img_1 2026-06-01T10:00:00.25 None"),
            (
                hash_unread_file("/card/IMG_1.WAV", Some(modified)),
                "/card/IMG_1.WAV Some(SystemTime { tv_sec: 1780308000, tv_nsec: 5 })",
            ),
            (
                hash_unread_file("/card/IMG_1.WAV", Some(before_1970)),
                "/card/IMG_1.WAV Some(SystemTime { tv_sec: -2, tv_nsec: 500000000 })",
            ),
            (
                hash_orphan_sidecar("img_1", &keywords),
                r#"img_1 [Tag { spelling: "O'Neil \"Jr\"", key: "o'neil \"jr\"" }, Tag { spelling: "ZU\u{308}RICH", key: "zürich" }]"#,
            ),
            (
                hash_crash_marker("/card/IMG_1.WAV", Some((44, modified))),
                "/card/IMG_1.WAV Some(Stamp(44, SystemTime { tv_sec: 1780308000, tv_nsec: 5 }))",
            ),
            (
                hash_thumbnail(Path::new("/card/Zoë's.JPG"), (44, modified), 600),
                r#""/card/Zoë's.JPG" Stamp(44, SystemTime { tv_sec: 1780308000, tv_nsec: 5 }) 600"#,
            ),
        ];
        for (actual, expected_text) in cases {
            assert_eq!(actual, blake3::hash(expected_text.as_bytes()), "{expected_text}");
        }
    }
}
