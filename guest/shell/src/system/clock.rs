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

/// As C's `mktime`, from the year down to the second. A part beyond its range carries over.
pub(crate) fn second_of([year, month, day, hour, minute, second]: [i64; 6], zone: TimeZone) -> Option<i64> {
    let months = year.checked_mul(12)?.checked_add(month)? - 1;
    let first =
        jiff::civil::Date::new(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1, 1)
            .ok()?;
    let add = |sum: i64, (part, scale): (i64, i64)| sum.checked_add(part.checked_mul(scale)?);
    let seconds =
        [(day, 86_400), (hour, 3600), (minute, 60), (second, 1)].into_iter().try_fold(-86_400, add)?;
    let time = first.at(0, 0, 0, 0).checked_add(jiff::SignedDuration::from_secs(seconds)).ok()?;
    Some(time.to_zoned_datetime(zone).ok()?.timestamp().as_second())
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
