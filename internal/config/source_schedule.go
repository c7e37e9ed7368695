package config

import (
	"time"

	"millrace/internal/timetable"
)

func init() {
	sourceKinds["schedule"] = sourceKind{keys: scheduleKeys, decode: decodeSchedule}
}

// ScheduleSource starts a flow at the ticks of a cron expression.
type ScheduleSource struct {
	Cron      string
	Zone      *time.Location
	Timetable *timetable.Timetable
	Missed    Missed
}

// Missed says what becomes of the ticks that passed while a schedule was not running.
type Missed string

// What may become of missed ticks.
const (
	MissedLatest Missed = "latest"
	MissedAll    Missed = "all"
	MissedSkip   Missed = "skip"
)

func scheduleKeys(v values) keys {
	return keys{
		"cron":      textSchema("Schedule, required. Minute, hour, day, month and weekday; a sixth field, first, is the second."),
		"time_zone": textSchema("Schedule. A name such as America/Sao_Paulo. Default: UTC."),
		"missed":    v.word("Schedule. Which of the ticks that passed while the hub was down are fired. Default: latest.", "latest", "all", "skip"),
	}
}

func decodeSchedule(f field, _ *Source) SourceSettings {
	const example = `write minute, hour, day, month and weekday, like cron: "30 6 * * MON-FRI"`
	s := &ScheduleSource{Zone: time.UTC, Missed: oneOf(f.get("missed"), MissedLatest, MissedLatest, MissedAll, MissedSkip)}
	for _, key := range []string{"url", "poll"} {
		f.get(key).forbidden("means nothing to a source of kind schedule", "remove it; cron says when it fires")
	}
	// Local would let two nodes disagree.
	if zone, err := time.LoadLocation(f.get("time_zone").textOr("UTC")); err != nil || zone == time.Local {
		f.get("time_zone").failOnce("is not a time zone", "write its IANA name, like America/Sao_Paulo or Europe/Berlin")
	} else {
		s.Zone = zone
	}
	var written bool
	if s.Cron, written = f.get("cron").required(example).text(); written {
		var err error
		if s.Timetable, err = timetable.Parse(s.Cron, s.Zone); err != nil {
			f.get("cron").fail("is not a schedule: "+err.Error(), example)
		}
	}
	return s
}

func (s *ScheduleSource) describe(o object) {
	delete(o, "poll")
	o["cron"], o["time_zone"], o["missed"] = s.Cron, s.Zone.String(), s.Missed
}
