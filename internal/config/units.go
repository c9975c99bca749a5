package config

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// unreadable is the value of a Duration or Size that could not be read. It is
// left for validate to report, because the parser would not always name the key.
const unreadable = -1

// Duration is a length of time such as "3d" or "36h". It is a struct so that a
// bare number in the file is an error rather than nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	var err error
	if count, ok := strings.CutSuffix(string(text), "d"); ok {
		var days int64
		days, err = strconv.ParseInt(count, 10, 16)
		d.Duration = time.Duration(days) * day
	} else {
		d.Duration, err = time.ParseDuration(string(text))
	}
	if err != nil || d.Duration < 0 {
		d.Duration = unreadable
	}
	return nil
}

// Size is an amount of storage such as "256MiB" or "2GB".
type Size struct{ Bytes int64 }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	// The parser drops commas, which would read "1,5GB" as fifteen.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(string(text), ",") {
		s.Bytes = unreadable
	} else {
		s.Bytes = int64(bytes)
	}
	return nil
}
