package console

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// plot is drawn in a box of 1,000 by 100, which the page stretches.
type plot struct {
	Title, Note string
	Top, Since  string // the labels of its axes
	Lines       []line
}

type line struct {
	Name, Now    string
	Colour       colour
	Points, Area string
}

// series takes its value from a sample and the one before.
type series struct {
	name   string
	colour colour
	value  func(before, now sample) float64
}

const shortestPlot = 2 * time.Minute

func plots(samples []sample) []plot {
	rate := func(total func(sample) int64) func(before, now sample) float64 {
		return func(before, now sample) float64 {
			return float64(max(0, total(now)-total(before))) / now.at.Sub(before.at).Seconds()
		}
	}
	whole := func(value float64) string { return count(int64(math.Round(value))) }
	perSecond := func(value float64) string {
		if value > 0 && value < 10 {
			return fmt.Sprintf("%.1f/s", value)
		}
		return whole(value) + "/s"
	}
	return []plot{
		plotOf("Throughput", "messages a second", samples, perSecond,
			series{"Accepted", busy, rate(func(s sample) int64 { return s.Accepted })},
			series{"Completed", good, rate(func(s sample) int64 { return s.Completed })}),
		plotOf("Backlog", "unfinished messages", samples, whole,
			series{"Pending", busy, func(_, s sample) float64 { return float64(s.Pending) }},
			series{"Failed", bad, func(_, s sample) float64 { return float64(s.Failed) }}),
		plotOf("Latency", "p99 of the slowest step", samples, millis,
			series{"Waiting", warn, func(_, s sample) float64 { return s.Wait.Seconds() * 1000 }},
			series{"In the call", busy, func(_, s sample) float64 { return s.Work.Seconds() * 1000 }}),
	}
}

func plotOf(title, note string, samples []sample, label func(float64) string, all ...series) plot {
	p := plot{Title: title, Note: note}
	if len(samples) < 2 {
		return p
	}
	end := samples[len(samples)-1].at
	width := max(shortestPlot, end.Sub(samples[0].at))
	highest := 1.0
	for _, s := range all {
		for i, now := range samples[1:] {
			highest = max(highest, s.value(samples[i], now))
		}
	}
	top := roundUp(highest)
	p.Top, p.Since = label(top), roughly(width)+" ago"
	x := func(s sample) float64 { return 1000 - 1000*end.Sub(s.at).Seconds()/width.Seconds() }
	for _, s := range all {
		var (
			points strings.Builder
			value  float64
		)
		for i, now := range samples[1:] {
			value = s.value(samples[i], now)
			if i == 0 {
				fmt.Fprintf(&points, "%.0f,%.1f ", x(samples[0]), 100-100*value/top)
			}
			fmt.Fprintf(&points, "%.0f,%.1f ", x(now), 100-100*value/top)
		}
		p.Lines = append(p.Lines, line{
			Name: s.name, Now: label(value), Colour: s.colour,
			Points: points.String(), Area: fmt.Sprintf("%s1000,100 %.0f,100", &points, x(samples[0])),
		})
	}
	return p
}

// roundUp goes to 1, 2 or 5 times a power of ten.
func roundUp(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, factor := range []float64{1, 2, 5} {
		if value <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}
