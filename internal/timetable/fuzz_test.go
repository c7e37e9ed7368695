package timetable

import (
	"testing"
	"time"
)

func FuzzTimetable(f *testing.F) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{"30 2 * * *", "*/20 5 * 1-15 MAR,OCT MON-FRI", "@daily"} {
		f.Add(seed, uint32(86*24*60*60))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		ticks, err := Parse(expression, zone)
		if err != nil {
			return
		}
		const twentyYears = 20 * 365 * 24 * 60 * 60
		after := time.Date(2027, 1, 1, 0, 0, int(seconds%twentyYears), 0, time.UTC)
		first := ticks.Next(after)
		second := ticks.Next(first)
		if !first.After(after) || !second.After(first) || !ticks.Next(first.Add(-time.Second)).Equal(first) || !ticks.Last(after, second).Equal(second) {
			t.Fatalf("after %s, %q gives %s and %s", after, expression, first, second)
		}
	})
}
