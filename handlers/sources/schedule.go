package sources

import (
	"context"
	"fmt"
	"time"

	"millrace/internal/config"
)

func init() { kinds["schedule"] = Kind{Open: openSchedule, Check: checkSchedule} }

const (
	// lateness is how old a tick may be before `missed: skip` drops it. It outlasts a restart or a takeover.
	lateness = time.Minute
	// clockInterval is the longest wait between looks at the clock.
	clockInterval = 10 * time.Second
	ticksAtOnce   = 1000
)

// schedule goes by the database's clock, which every node shares.
type schedule struct {
	*config.ScheduleSource
	setup  Setup
	place  bookmark[time.Time]
	passed time.Time // every tick up to this has been fired or dropped
}

func openSchedule(ctx context.Context, setup Setup) (Reader, error) {
	settings := setup.Source.Settings.(*config.ScheduleSource)
	s := &schedule{ScheduleSource: settings, setup: setup, place: bookmark[time.Time]{setup, settings.Cron + " " + settings.Zone.String()}}
	passed, found, err := s.place.load(ctx)
	if s.passed = passed; found || err != nil {
		return s, err
	}
	if s.passed, err = s.now(ctx); err != nil {
		return nil, err
	}
	return s, s.place.save(ctx, s.passed)
}

func (s *schedule) now(ctx context.Context) (now time.Time, err error) {
	if err := s.setup.Pool.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
		return now, HubError{err}
	}
	return now, nil
}

func (s *schedule) Poll(ctx context.Context, in *Intake) (bool, error) {
	now, err := s.now(ctx)
	if err != nil {
		return false, err
	}
	if next := s.Timetable.Next(s.passed); next.After(now) {
		sleep(ctx, min(next.Sub(now), clockInterval))
		return true, nil
	}
	ticks := s.due(now)
	last := ticks[len(ticks)-1]
	if s.Missed == config.MissedSkip && now.Sub(last) > lateness {
		ticks = nil
	}
	records := make([]Record, len(ticks))
	for i, tick := range ticks {
		key := tick.UTC().Format(time.RFC3339)
		// A source's name needs no escaping.
		body := fmt.Appendf(nil, `{"schedule":%q,"tick":%q}`, s.setup.Source.Name, tick.Format(time.RFC3339))
		records[i] = Record{Key: key, Place: "the tick at " + key, Body: body}
	}
	if _, err := in.Take(ctx, records); err != nil {
		return false, err
	}
	s.passed = last
	return true, s.place.save(ctx, last)
}

func (s *schedule) due(now time.Time) (ticks []time.Time) {
	if s.Missed != config.MissedAll {
		return []time.Time{s.Timetable.Last(s.passed, now)}
	}
	for tick := s.Timetable.Next(s.passed); !tick.After(now) && len(ticks) < ticksAtOnce; tick = s.Timetable.Next(tick) {
		ticks = append(ticks, tick)
	}
	return ticks
}

func (s *schedule) Close() {}

func checkSchedule(_ context.Context, source *config.Source) (string, error) {
	next := source.Settings.(*config.ScheduleSource).Timetable.Next(time.Now())
	return "the next tick is " + next.Format("Mon 2006-01-02 15:04:05 -07:00"), nil
}
