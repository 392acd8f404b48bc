//! A year, month or day, as people type it.

use std::str::FromStr;

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

#[derive(Debug, thiserror::Error)]
#[error("give a date that exists, with the year first, as 2026-06-01, 2026-06 or 2026, or give today or yesterday")]
pub struct BadDate;

impl FromStr for Period {
    type Err = BadDate;

    fn from_str(text: &str) -> Result<Self, BadDate> {
        let day = |date: Date| Self { first: date, last: date };
        let text = text.trim().to_lowercase().replace(['/', '.', ':'], "-");
        let parts: Vec<&str> = text.split('-').collect();
        match parts[..] {
            ["today"] => Ok(day(ZonedDateTime::now().date())),
            ["yesterday"] => Ok(day(ZonedDateTime::now().date() - 1.day())),
            [year] if year.len() == 4 => {
                Date::strptime("%Y-%j", format!("{year}-1")).map(|first| Self { first, last: first.last_of_year() })
            }
            [year, _] if year.len() == 4 => {
                Date::strptime("%Y-%m-%d", format!("{text}-1")).map(|first| Self { first, last: first.last_of_month() })
            }
            [year, _, _] if year.len() == 4 => Date::strptime("%Y-%m-%d", &text).map(day),
            _ => text.parse().map(day),
        }
        .map_err(|_| BadDate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_with_the_year_first_are_read_in_any_spelling_and_others_are_refused() {
        let read = |text: &str| text.parse().ok().map(|Period { first, last }| format!("{first} {last}"));
        for day in ["2026-06-01", "2026/6/1", "2026:06:01", " 2026.06.01", "20260601"] {
            assert_eq!(read(day).as_deref(), Some("2026-06-01 2026-06-01"));
        }
        assert_eq!(read("2028-2").as_deref(), Some("2028-02-01 2028-02-29"));
        assert_eq!(read("2026").as_deref(), Some("2026-01-01 2026-12-31"));
        assert_eq!([read("01/06/2026"), read("1-6-26"), read("2026-13"), read("")], [None, None, None, None]);
    }
}
