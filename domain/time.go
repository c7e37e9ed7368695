package domain

import "time"

// Time is an instant on the database's clock, in microseconds since 1970.
// Zero means never. It is a third the size of a time.Time, which counts when a
// million messages wait in memory.
type Time int64

// At converts a standard time.
func At(t time.Time) Time { return Time(t.UnixMicro()) }

// UTC converts to a standard time.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns how long after earlier t is.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Microsecond }

// Sooner returns the earlier of two instants, either of which may be never.
func Sooner(a, b Time) Time {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}

// MarshalText writes RFC 3339.
func (t Time) MarshalText() ([]byte, error) { return t.UTC().MarshalText() }

// UnmarshalText reads RFC 3339.
func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*t = At(parsed)
	return err
}
