package fact

import "time"

// Time is an instant in Unix milliseconds, the finest clock that any provider
// keeps. Zero is unknown. As text it is RFC 3339 in UTC.
type Time int64

// Day is the unit of the rules' waiting times.
const Day = 24 * time.Hour

// EndOfTime is the last instant that RFC 3339 can write.
const EndOfTime Time = 253402300799999

// TimeOf converts t, keeping the zero time unknown.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// Std returns t as a [time.Time] in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Add returns t + d, or EndOfTime if that is sooner.
func (t Time) Add(d time.Duration) Time { return min(t+Time(d.Milliseconds()), EndOfTime) }

// Earliest returns the earlier of two times, ignoring one that is unknown.
func Earliest(a, b Time) Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (t Time) String() string { return t.Std().Format(time.RFC3339Nano) }

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) {
	return t.Std().AppendFormat(make([]byte, 0, 24), time.RFC3339Nano), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, string(text))
	*t = TimeOf(parsed)
	return err
}
