package importer

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// clockSkew is how far ahead of this machine a row may be dated. A snapshot
// from the future would outrank the webhooks that are still to come.
const clockSkew = 5 * time.Minute

var (
	errNotTime   = errors.New("is not a time; write it like 2026-03-04T10:00:00Z")
	errNoZone    = errors.New("has no time zone; add Z or an offset, or name the zone with --tz, like --tz UTC")
	errDayOrder  = errors.New("does not say which is the day and which the month; write it like 2026-03-04T10:00:00Z")
	isoTime      = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?(?: UTC)?)?$`)
	regionalDate = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d\d`)
	unixTime     = regexp.MustCompile(`^[1-9]\d{9}(\d{3})?$`)
)

// parseTime reads a time as ISO 8601 and databases write it, or as Unix seconds
// or milliseconds. One with no offset is in zone, and an error if that is nil.
// An error completes a sentence that starts with the text.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	if unixTime.MatchString(text) {
		millis, err := strconv.ParseInt((text + "000")[:13], 10, 64)
		return time.UnixMilli(millis).UTC(), err
	}
	parts := isoTime.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil && regionalDate.MatchString(text) {
		return time.Time{}, errDayOrder
	}
	if parts == nil {
		return time.Time{}, errNotTime
	}
	local := parts[1] + "T" + cmp.Or(parts[2], "00:00") + cmp.Or(parts[3], ":00")
	layout := "2006-01-02T15:04:05"
	switch offset := strings.ReplaceAll(parts[4], ":", ""); offset {
	case "":
		if zone == nil {
			return time.Time{}, errNoZone
		}
	case "Z", "UTC":
		zone = time.UTC
	default:
		layout, local, zone = layout+"-0700", local+(offset + "00")[:5], time.UTC
	}
	at, err := time.ParseInLocation(layout, local, zone)
	if err != nil || at.UnixMilli() <= 0 || at.UTC().Year() > 9999 {
		return time.Time{}, errNotTime
	}
	return at.UTC(), nil
}

// parseDate is parseTime for the date of a snapshot.
func parseDate(text string, zone *time.Location) (time.Time, error) {
	at, err := parseTime(text, zone)
	if err == nil && time.Until(at) > clockSkew {
		return time.Time{}, errors.New("is in the future; check its time zone")
	}
	return at, err
}
