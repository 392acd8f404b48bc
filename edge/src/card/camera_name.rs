//! What a file's name says about its origin. All names are case-folded stems, as [`super::name`] returns them.

/// Prefixes that cameras, phones and saytag's phone page put before a number or a timestamp.
const CAMERA_PREFIXES: [&str; 12] =
    ["img_", "_mg_", "dsc_", "_dsc", "dscn", "dscf", "dsc", "snd_", "mvi_", "dji_", "pxl_", "phone_"];
/// Audio recorders number their files as cameras do: `ZOOM0001.WAV`.
const RECORDER_PREFIXES: [&str; 14] =
    ["zoom", "rec", "mic", "memo", "note", "voc", "voi", "aud", "take", "trk", "dvt", "ls1", "dm6", "ws8"];
/// A memo's prefix and its photo's, for cameras that give them the same number but not the same name.
const MEMO_AND_PHOTO_PREFIXES: [(&str, &str); 4] =
    [("snd_", "img_"), ("snd_", "_mg_"), ("dsca", "dscn"), ("dscb", "dscn")];
const MAX_NUMBER_DIGITS: usize = 5;
const MAX_NUMBERED_NAME_BYTES: usize = 9;
const MAX_COPY_COUNTER_DIGITS: usize = 2;

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the name starts with a known camera prefix and a digit, such as `img_20260601_100000`.
pub fn has_camera_prefix(name: &str) -> bool {
    let mut remainders = CAMERA_PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix));
    remainders.any(|remainder| remainder.starts_with(|character: char| character.is_ascii_digit()))
}

/// Whether the whole name is a camera's prefix and file number: `img_7`, or DCF's four characters and four digits.
pub fn is_numbered(name: &str) -> bool {
    let mut numbers = CAMERA_PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix));
    if numbers.any(|number| is_number(number) && number.len() <= MAX_NUMBER_DIGITS) {
        return true;
    }
    let Some((prefix, number)) = name.split_at_checked(4) else { return false };
    number.len() == 4
        && is_number(number)
        && !is_number(prefix)
        && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !RECORDER_PREFIXES.iter().any(|recorder| prefix.starts_with(recorder))
}

/// The numbered names within a longer one: `dsc_0001` in `20260601_dsc_0001-edit`.
pub fn find_embedded_names(name: &str) -> Vec<&str> {
    let mut embedded_names = Vec::new();
    if is_numbered(name) {
        return embedded_names;
    }
    let bytes = name.as_bytes();
    for end in 1..=bytes.len() {
        let is_end_of_number = bytes[end - 1].is_ascii_digit() && !bytes.get(end).is_some_and(u8::is_ascii_digit);
        if is_end_of_number {
            let parts = (end.saturating_sub(MAX_NUMBERED_NAME_BYTES)..end).filter_map(|start| name.get(start..end));
            embedded_names.extend(parts.filter(|part| is_numbered(part)));
        }
    }
    embedded_names
}

/// Whether a memo with this name was named by a camera or after a photo, even if it was renamed since.
pub fn is_from_camera(name: &str) -> bool {
    if has_camera_prefix(name) || is_numbered(name) || is_numbered(strip_copy_counter(name)) {
        return true;
    }
    // The end of a timestamp, as in `2026-06-01_1000`, also has DCF's form, but no letter.
    find_embedded_names(name).into_iter().any(|part| {
        let before = &name[..name.find(part).unwrap_or_default()];
        let starts_word = part.starts_with('_') || !before.ends_with(char::is_alphanumeric);
        let letter_count = part.bytes().filter(u8::is_ascii_alphabetic).count();
        starts_word && (has_camera_prefix(part) || (letter_count > 0 && !part.starts_with('_')))
    })
}

/// The names that the camera may have given to the photo of this memo, the memo's own first. They keep
/// the suffix of a generation.
pub fn list_photo_names(memo_name: &str) -> Vec<String> {
    replace_prefixes(memo_name, MEMO_AND_PHOTO_PREFIXES)
}

/// The name under which ingest groups a file with the others of its shot: `img_0001` for `snd_0001`.
pub fn get_shot_name(name: &str) -> String {
    list_photo_names(name).into_iter().nth(1).unwrap_or_else(|| name.to_owned())
}

/// The inverse of [`list_photo_names`].
pub fn list_memo_names(photo_name: &str) -> Vec<String> {
    replace_prefixes(photo_name, MEMO_AND_PHOTO_PREFIXES.map(|(memo, photo)| (photo, memo)))
}

fn replace_prefixes<const N: usize>(name: &str, replacements: [(&str, &str); N]) -> Vec<String> {
    let mut names = vec![name.to_owned()];
    let has_file_number = |text: &&str| match text.split_once('-') {
        Some((number, _)) => is_number(number) && is_generation_of(text, number),
        None => is_number(text),
    };
    for (old_prefix, new_prefix) in replacements {
        if let Some(number) = name.strip_prefix(old_prefix).filter(has_file_number) {
            names.push(format!("{new_prefix}{number}"));
        }
    }
    names
}

/// Removes what a program appends when a name is taken: `-1`, `_1`, ` 2` or ` (2)`.
pub fn strip_copy_counter(name: &str) -> &str {
    let unclosed = name.strip_suffix(')').unwrap_or(name);
    let before_counter = unclosed.trim_end_matches(|character: char| character.is_ascii_digit());
    let digit_count = unclosed.len() - before_counter.len();
    let base = before_counter.trim_end_matches(['-', '_', ' ', '(']);
    let has_separator = base.len() < before_counter.len();
    if (1..=MAX_COPY_COUNTER_DIGITS).contains(&digit_count) && has_separator && !is_numbered(name) {
        base
    } else {
        name
    }
}

/// Whether the name is `base` with a suffix from `-2` on. saytag's ingest gives these to all files of a shot together.
pub fn is_generation_of(name: &str, base: &str) -> bool {
    let counter = name.strip_prefix(base).and_then(|suffix| suffix.strip_prefix('-'));
    counter.is_some_and(|counter| {
        counter.len() <= MAX_NUMBER_DIGITS && counter.parse::<u32>().is_ok_and(|generation| generation >= 2)
    })
}

/// The name with each run of digits replaced by `#`. The files of one camera or one export have the same pattern.
pub fn get_pattern(name: &str) -> String {
    let mut pattern = String::with_capacity(name.len());
    for character in name.chars() {
        if !character.is_ascii_digit() {
            pattern.push(character);
        } else if !pattern.ends_with('#') {
            pattern.push('#');
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn camera_names_are_distinguished_from_recorder_names() {
        let camera_names = ["dsc_0001", "ab1c0001", "p6010001", "img_1-3", "abc_0001 (2)", "20260601_abc_0001"];
        for name in camera_names.into_iter().chain(["phone_20260601_100000_0a1b2c3d", "trip__dsc0001", "x_dsc00001"]) {
            assert!(is_from_camera(name), "{name}");
        }
        let recorder_names = ["zoom0001", "zoom0001_lr", "rec_0001", "voice 001", "tascam_0001", "dr0000_0001"];
        for name in recorder_names.into_iter().chain(["260601_1000", "ptt-20260601-wa0001", "20260601", "é_2026"]) {
            assert!(!is_from_camera(name), "{name}");
        }
    }

    #[test]
    fn embedded_name_ends_where_its_number_ends() {
        assert!(find_embedded_names("trip_img_12-edit").contains(&"img_12"));
        assert!(!find_embedded_names("trip_img_12-edit").contains(&"img_1"));
    }
}
