// Package timetable says when a cron expression is due, in a time zone whose clocks may change.
package timetable

import (
	"errors"
	"time"
	_ "time/tzdata" // a container often has no zones of its own

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1

var parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Timetable is a series of ticks.
type Timetable struct {
	spec cron.SpecSchedule
	zone *time.Location
}

// Parse reads five fields, or six with seconds first, or a word such as @daily.
func Parse(expression string, zone *time.Location) (*Timetable, error) {
	schedule, err := parser.Parse("TZ=UTC " + expression)
	if err != nil {
		return nil, err
	}
	spec, fixed := schedule.(*cron.SpecSchedule)
	if !fixed {
		return nil, errors.New("@every names no times of day, so its ticks would move at each restart")
	}
	if spec.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("that day never comes")
	}
	return &Timetable{spec: *spec, zone: zone}, nil
}

// Next returns the first tick after a time.
//
// When clocks change, what is due in every hour keeps its pace. What is due at certain hours comes once:
// the first time that the clock shows it, or as the clock jumps over it.
func (t *Timetable) Next(after time.Time) time.Time {
	hourly := t.spec.Hour&everyHour == everyHour
	at := after.In(t.zone)
	shown := clock(at)
	if began, _ := at.ZoneBounds(); !hourly && !began.IsZero() {
		shown = later(shown, clock(began.Add(-time.Second)))
	}
	for {
		due := t.spec.Next(shown)
		tick := later(at, at.Add(due.Sub(clock(at))))
		_, change := at.ZoneBounds()
		if change.IsZero() || tick.Before(change) {
			return tick
		}
		if at = change; hourly {
			shown = clock(at).Add(-time.Second)
		}
	}
}

// clock is what a time's own clock shows, as a time in UTC, where no hour is missing or repeated.
func clock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Last returns the last tick in (after, until], without going through them all. There must be one.
func (t *Timetable) Last(after, until time.Time) time.Time {
	from := until
	for span := time.Second; from.After(after) && t.Next(from).After(until); span *= 2 {
		from = later(after, until.Add(-span))
	}
	last := t.Next(from)
	for next := t.Next(last); !next.After(until); next = t.Next(next) {
		last = next
	}
	return last
}
