//! The `since` and `until` of a filter.

use jiff::{
    SignedDuration, Span, Timestamp,
    civil::{Date, DateTime},
    tz::{Offset, TimeZone},
};

use crate::{Error, Result};

const FORMS: &str = "must be a span back from now such as 7d or 12h, a date such as 2031-03-04, \
    or a time such as 2031-03-04T12:00:00Z";

/// The instants from `start` on and before `end`. An absent bound is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's comment describes both")]
pub struct TimeRange {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

impl TimeRange {
    /// Reads both bounds, which are inclusive. A date, or a time without an offset, is in UTC.
    pub fn parse(since: Option<&str>, until: Option<&str>, now: Timestamp) -> Result<Self> {
        let read = |field, text: &str| {
            period(text.trim(), now).ok_or_else(|| Error::invalid_field(field, FORMS))
        };
        let start = since.map(|text| read("since", text)).transpose()?.map(|(start, _)| start);
        let end = until.map(|text| read("until", text)).transpose()?;
        let end = end.and_then(|(start, length)| start.checked_add(length).ok());
        Ok(Self { start, end })
    }

    /// Whether it has no bound.
    pub fn is_everything(self) -> bool {
        self == Self::default()
    }

    /// Whether `time` is within it.
    pub fn contains(self, time: Timestamp) -> bool {
        self.start.is_none_or(|start| start <= time) && self.end.is_none_or(|end| time < end)
    }
}

/// The start and the length of what `text` names. Answers give times to the millisecond, so an instant
/// lasts that long.
fn period(text: &str, now: Timestamp) -> Option<(Timestamp, SignedDuration)> {
    let in_utc = |time: DateTime| Offset::UTC.to_timestamp(time).ok();
    if let Some(day) = text.parse::<Date>().ok().filter(|_| text.len() == "2031-03-04".len()) {
        return Some((in_utc(day.into())?, SignedDuration::from_hours(24)));
    }
    let ago = |span: Span| now.to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs()).ok();
    let instant = text.parse().ok().or_else(|| in_utc(text.parse().ok()?));
    let instant = instant.or_else(|| Some(ago(text.parse().ok()?)?.timestamp()))?;
    Some((instant, SignedDuration::from_millis(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn a_bound_is_a_span_a_date_or_a_time_and_includes_all_of_it() {
        let now = time("2031-03-10T08:00:00Z");
        for (text, start, end) in [
            ("2d", "2031-03-08T08:00:00Z", "2031-03-08T08:00:00.001Z"),
            ("1 week ago", "2031-03-03T08:00:00Z", "2031-03-03T08:00:00.001Z"),
            ("2031-03-04", "2031-03-04T00:00:00Z", "2031-03-05T00:00:00Z"),
            ("2031-03-04T12:00:00+02:00", "2031-03-04T10:00:00Z", "2031-03-04T10:00:00.001Z"),
            ("2031-03-04 12:00", "2031-03-04T12:00:00Z", "2031-03-04T12:00:00.001Z"),
        ] {
            let range = TimeRange::parse(Some(text), Some(text), now).unwrap();
            assert_eq!(
                range,
                TimeRange { start: Some(time(start)), end: Some(time(end)) },
                "{text}"
            );
            assert!(range.contains(time(start)) && !range.contains(time(end)));
        }
        for text in ["soon", "2031-13-01", "7", "99999y"] {
            assert_eq!(TimeRange::parse(None, Some(text), now).unwrap_err().field(), Some("until"));
        }
    }
}
