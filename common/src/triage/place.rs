//! Points and circles on the earth.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

const EARTH_RADIUS: f64 = 6_371_000.0;

/// In degrees, north and east.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub centre: Position,
    pub metres: f64,
}

impl Position {
    pub fn new(latitude: f64, longitude: f64) -> Option<Self> {
        (latitude.abs() <= 90.0 && longitude.abs() <= 180.0).then_some(Self { latitude, longitude })
    }
}

impl Place {
    pub fn new(centre: Position, metres: f64) -> Option<Self> {
        (metres > 0.0 && metres.is_finite()).then_some(Self { centre, metres })
    }

    /// By the haversine formula.
    pub fn contains(self, other: Position) -> bool {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let across = self.centre.latitude.to_radians().cos() * other.latitude.to_radians().cos();
        let share = haversine(other.latitude - self.centre.latitude)
            + across * haversine(other.longitude - self.centre.longitude);
        2.0 * EARTH_RADIUS * share.sqrt().min(1.0).asin() <= self.metres
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let position = text
            .split_once(',')
            .and_then(|(north, east)| Self::new(north.trim().parse().ok()?, east.trim().parse().ok()?));
        position.ok_or("it has to be latitude and longitude in degrees, such as 33.64,-117.84")
    }
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let place = text
            .rsplit_once(',')
            .and_then(|(centre, metres)| Self::new(centre.parse().ok()?, metres.trim().parse().ok()?));
        place.ok_or("it has to be latitude, longitude and metres, such as 33.64,-117.84,500")
    }
}
