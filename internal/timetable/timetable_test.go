package timetable

import (
	"strings"
	"testing"
	"time"
)

func setup(t *testing.T, expression, zone, after string) (*Timetable, time.Time) {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	table, err := Parse(expression, location)
	if err != nil {
		t.Fatal(err)
	}
	at, err := time.Parse(time.RFC3339, after)
	if err != nil {
		t.Fatal(err)
	}
	return table, at
}

func TestTicks(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, after, want string }{
		{"in its zone", "0 6 * * MON", "America/Sao_Paulo", "2026-01-05T08:59:59.5Z", "2026-01-05T06:00:00-03:00 2026-01-12T06:00:00-03:00"},
		{"seconds", "*/20 * * * * *", "UTC", "2026-01-01T00:00:20Z", "2026-01-01T00:00:40Z 2026-01-01T00:01:00Z"},
		{"a skipped time comes at the jump", "15,30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T03:00:00+02:00 2026-03-30T02:15:00+02:00"},
		{"a skipped midnight", "@daily", "America/Santiago", "2026-09-05T12:00:00Z", "2026-09-06T01:00:00-03:00 2026-09-07T00:00:00-03:00"},
		{"a repeated time comes once", "30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "2026-10-25T02:30:00+02:00 2026-10-26T02:30:00+01:00"},
		{"also after a start in the repeated hour", "30 2 * * *", "Europe/Berlin", "2026-10-25T02:10:00+01:00", "2026-10-26T02:30:00+01:00"},
		{"hourly keeps its pace in autumn", "30 * * * *", "Europe/Berlin", "2026-10-25T02:00:00+02:00", "2026-10-25T02:30:00+02:00 2026-10-25T02:30:00+01:00 2026-10-25T03:30:00+01:00"},
		{"and in spring", "30 * * * *", "Europe/Berlin", "2026-03-29T01:00:00+01:00", "2026-03-29T01:30:00+01:00 2026-03-29T03:30:00+02:00"},
		{"across several changes", "0 12 29 2 *", "America/New_York", "2026-01-01T00:00:00Z", "2028-02-29T12:00:00-05:00"},
	} {
		table, at := setup(t, c.cron, c.zone, c.after)
		for want := range strings.FieldsSeq(c.want) {
			if at = table.Next(at); at.Format(time.RFC3339) != want {
				t.Errorf("%s: the tick is %s, want %s", c.name, at.Format(time.RFC3339), want)
			}
		}
	}
}

func TestLastIsWhatCountingFinds(t *testing.T) {
	for _, expression := range []string{"*/7 * * * *", "30 2 * * *", "0 9-17 * * MON-FRI"} {
		table, after := setup(t, expression, "Europe/Berlin", "2026-10-20T00:00:00Z")
		for tick := table.Next(after); tick.Before(after.AddDate(0, 0, 8)); tick = table.Next(tick) {
			for _, until := range []time.Time{tick, table.Next(tick).Add(-time.Millisecond)} {
				if last := table.Last(after, until); !last.Equal(tick) {
					t.Fatalf("%s: the last tick until %s is %s, want %s", expression, until, last, tick)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, expression := range []string{"", "@every 5m", "0 0 30 2 *", "61 * * * *", "* * *", "TZ=UTC"} {
		if _, err := Parse(expression, time.UTC); err == nil {
			t.Errorf("%q was taken", expression)
		}
	}
}
