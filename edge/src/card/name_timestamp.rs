//! Finds the date and time that a recorder wrote into a file name.

use jiff::civil::DateTime;

#[derive(Clone, Copy, PartialEq)]
pub enum YearDigits {
    Two,
    Four,
}

/// Finds `20260101_090012`, `2026-01-01 09.00.12` or `2026-01-01 at 9.00.12 AM`. The year comes first.
pub fn find_timestamp(text: &str, year_digits: YearDigits) -> Option<DateTime> {
    let bytes = text.as_bytes();
    let starts_number =
        |&index: &usize| bytes[index].is_ascii_digit() && (index == 0 || !bytes[index - 1].is_ascii_digit());
    (0..bytes.len()).filter(starts_number).find_map(|index| parse_timestamp(&text[index..], year_digits))
}

fn count_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Skips a separator, then takes up to `max_digits` digits.
fn take_field(text: &mut &str, min_digits: usize, max_digits: usize) -> Option<i16> {
    let remainder = text.trim_start_matches(|character: char| !character.is_ascii_digit());
    let (field, remainder) = remainder.split_at(count_digits(remainder).min(max_digits));
    *text = remainder;
    field.parse().ok().filter(|_| field.len() >= min_digits)
}

fn parse_timestamp(mut text: &str, year_digits: YearDigits) -> Option<DateTime> {
    let year = match year_digits {
        YearDigits::Four if text.starts_with("20") => take_field(&mut text, 4, 4)?,
        // The year alone, the whole date, or the date with the time.
        YearDigits::Two if [2, 6, 12].contains(&count_digits(text)) => 2000 + take_field(&mut text, 2, 2)?,
        _ => return None,
    };
    let mut take_small_field = |min_digits| take_field(&mut text, min_digits, 2).map(|field| field as i8);
    let month = take_small_field(1)?;
    let day = take_small_field(1)?;
    let hour = take_small_field(1)?;
    let minute = take_small_field(2)?;
    let second = take_small_field(2)?;
    let suffix = text.replace('.', "").to_lowercase();
    let next_word = suffix.split(|character: char| !character.is_alphanumeric()).find(|word| !word.is_empty());
    let hour = match next_word {
        Some("am") if hour <= 12 => hour % 12,
        Some("pm") if hour <= 12 => hour % 12 + 12,
        _ => hour,
    };
    DateTime::new(year, month, day, hour, minute, second, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorder_names_give_their_time() {
        let cases = [
            ("20260301_090512", YearDigits::Four, "2026-03-01T09:05:12"),
            ("Recording 7 2026-03-01 09.05.12", YearDigits::Four, "2026-03-01T09:05:12"),
            ("REC20260301090512123", YearDigits::Four, "2026-03-01T09:05:12"),
            ("2026-03-01T09-05-12 america", YearDigits::Four, "2026-03-01T09:05:12"),
            ("Audio 2026-03-01 at 9.05.12\u{202f}p.m.", YearDigits::Four, "2026-03-01T21:05:12"),
            ("2026-03-01 12.05.12 AM", YearDigits::Four, "2026-03-01T00:05:12"),
            ("2026-03-01 12.05.12PM", YearDigits::Four, "2026-03-01T12:05:12"),
            ("Voice 260301_090512", YearDigits::Two, "2026-03-01T09:05:12"),
            ("26-03-01-09-05-12", YearDigits::Two, "2026-03-01T09:05:12"),
        ];
        for (name, year_digits, expected) in cases {
            assert_eq!(find_timestamp(name, year_digits), Some(expected.parse().unwrap()), "{name}");
        }
    }

    #[test]
    fn names_without_seconds_give_no_time() {
        for name in ["DSC_2026", "260301_0905", "2026-03-01 09.05 (2)"] {
            assert_eq!(find_timestamp(name, YearDigits::Four), None, "{name}");
            assert_eq!(find_timestamp(name, YearDigits::Two), None, "{name}");
        }
    }
}
