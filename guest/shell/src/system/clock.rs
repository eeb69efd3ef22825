//! Calendar time.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The zone that a `TZ` value names. As in C, an unknown one is UTC.
pub(crate) fn zone(name: Option<&str>) -> TimeZone {
    let named =
        |name: &str| TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(name)).ok();
    name.and_then(named).unwrap_or(TimeZone::UTC)
}

pub(crate) fn at_second(second: i64, zone: TimeZone) -> Result<ZonedDateTime, String> {
    Ok(Timestamp::from_second(second).map_err(|error| error.to_string())?.to_zoned_datetime(zone))
}

pub(crate) fn system_time(time: &ZonedDateTime) -> std::time::SystemTime {
    time.timestamp().try_into().unwrap_or(std::time::UNIX_EPOCH)
}

pub(crate) fn format(time: &ZonedDateTime, format: &str) -> Result<String, String> {
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(time).to_string_with_config(&config, format).map_err(|error| error.to_string())
}

/// Reads a date as `date -d` does.
pub(crate) fn parse(text: &str, zone: TimeZone) -> Result<ZonedDateTime, String> {
    let parsed =
        parse_datetime::parse_datetime_at_date(Timestamp::now().to_zoned_datetime(zone.clone()), text);
    let time =
        parsed.ok().and_then(|time| time.into_zoned()).ok_or_else(|| format!("invalid date '{text}'"))?;
    Ok(time.timestamp().to_zoned_datetime(zone))
}
