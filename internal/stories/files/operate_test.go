package files_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func (s *site) page(path string) string { return string(s.Do(http.MethodGet, path, "").Body) }

func (s *site) run(args ...string) (output string, code int) {
	outcome := hubtest.Run(s.t, hubtest.Command(s.t, args...))
	return outcome.Stdout + outcome.Stderr, outcome.ExitCode
}

// awaitPollOf returns once a source has been polled anew, which takes longer than a file needs to settle.
func (s *site) awaitPollOf(name string) {
	s.t.Helper()
	polled := func(source wire.Source) bool { return source.Name == name && source.LastPoll != nil }
	for range 2 {
		before := hubtest.AwaitItem(s.Hub, "/v1/sources", polled)
		hubtest.AwaitItem(s.Hub, "/v1/sources", func(now wire.Source) bool { return polled(now) && now.LastPoll.After(*before.LastPoll) })
	}
}

func TestAStoppedSourceTakesNothingAndAnIdleOneAppendsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "folder", "", "", nil)
	clock := fmt.Sprintf("sources:\n  clock: {kind: folder, url: %q, flow: other, poll: 20ms}", t.TempDir())
	s.WriteFile("millrace.yaml", strings.Replace(s.config("", ""), "sources:", clock, 1)+"  other: {steps: [{name: store, backend: erp}]}\n")
	s.Start()
	wantStill := func(name string, state wire.SourceState, first, last int) {
		t.Helper()
		s.awaitSource(state)
		events := len(hubtest.List[wire.Event](s.Hub, "/v1/events"))
		s.drop(name, header+rows(first, last))
		s.awaitPollOf("clock")
		if now := len(hubtest.List[wire.Event](s.Hub, "/v1/events")); now != events {
			t.Errorf("%d events were appended while the source was %s", now-events, state)
		}
	}
	s.Act("/v1/flows/rows/pause", "")
	wantStill("a.csv", wire.SourcePaused, 1, 2)
	s.Act("/v1/flows/rows/resume", "")
	s.wantRows(2)

	output, _ := s.run("sources", "suspend", "drop", "--reason", "a wrong export", "--hub", s.URL())
	hubtest.WantText(t, output, "source drop is suspended")
	s.Refused("/v1/sources/drop/suspend", "", http.StatusConflict)
	s.Refused("/v1/sources/lost/suspend", "", http.StatusNotFound)
	s.Stop()
	s.Start()
	wantStill("b.csv", wire.SourceSuspended, 3, 4)
	output, _ = s.run("sources", "--hub", s.URL())
	hubtest.WantText(t, output, "a wrong export")
	s.Do(http.MethodPost, "/sources/resume?name=drop", "", "Content-Type", "application/x-www-form-urlencoded")
	s.wantRows(4)
}

func TestAnOutageShowsEverywhereAndEndsUnaided(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	s.awaitPollOf("drop")
	s.must(os.Remove(s.folder))
	if source := s.awaitSource(wire.SourceSuspended); source.Until == nil || source.LastPoll == nil || source.Fix == "" {
		t.Errorf("the source is %+v", source)
	}
	hubtest.WantText(t, s.page("/"), "Needs attention", "Source drop is suspended", "does not exist")
	hubtest.WantText(t, s.page("/backends"), "next try", "last good poll", "so far")
	hubtest.WantText(t, s.page("/metrics"), `millrace_source_state{source="drop",state="suspended"} 1`, `millrace_source_last_poll_timestamp_seconds{source="drop"}`)
	output, _ := s.run("doctor", "--config", s.ConfigFile, "--database", s.Database)
	hubtest.WantText(t, output, "FAIL  source drop", "does not exist")

	s.must(os.Mkdir(s.folder, 0o700))
	s.awaitSource(wire.SourceActive)
	hubtest.WantText(t, s.page("/"), "Nothing needs attention")
}

func TestTheServerAndTheUserMustBothBeKnown(t *testing.T) {
	t.Parallel()
	s, stranger := newSite(t, "sftp", "", "", nil), hubtest.NewSFTP(t)
	s.drop("a.csv", header+rows(1, 1))
	doctor := func(place string) string {
		s.place = place
		s.WriteFile("millrace.yaml", s.config("", ""))
		output, _ := s.run("doctor", "--config", s.ConfigFile, "--database", s.Database)
		return output
	}
	right := s.server.Settings()
	hubtest.WantText(t, doctor(right), "ok    source drop", "files waiting: 1")
	hubtest.WantText(t, doctor(strings.Replace(right, s.server.HostKey, stranger.HostKey, 1)), "FAIL  source drop", "host key is not the configured one", "SHA256:")
	hubtest.WantText(t, doctor(strings.Replace(right, hubtest.SFTPPassword, "wrong-password", 1)), "refuses the user")
	hubtest.WantText(t, doctor(fmt.Sprintf("kind: sftp, url: %q, password: x", s.server.URL)), "host_key", "is missing")

	s.WriteFile("key", stranger.PrivateKey)
	doctor(fmt.Sprintf(`kind: sftp, url: %q, private_key: "${file:key}", host_key: "[127.0.0.1]:22 %s"`, s.server.URL, s.server.HostKey))
	s.Start()
	hubtest.WantText(t, s.awaitSource(wire.SourceSuspended).Cause, "refuses the user")
	s.WriteFile("key", s.server.PrivateKey)
	s.wantRows(1)
	if shown := s.page("/v1/config") + s.page("/v1/events") + s.Output(); strings.Contains(shown, "PRIVATE KEY") {
		t.Errorf("the key is shown: %s", shown)
	}
}

func TestMistakesInASourceAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "folder", "", "", nil)
	for _, c := range []struct{ source, flow, want string }{
		{"", "on_failure: return, deadline: 1m,", "a source is no caller"},
		{"host_key: x,", "", "means nothing to a source of kind folder"},
		{"archive: ./,", "", "is the folder itself"},
		{`match: "in/*.csv",`, "", "is not a pattern for names"},
	} {
		s.WriteFile("millrace.yaml", s.config(c.source, c.flow))
		if output, code := s.run("check", "--config", s.ConfigFile); code != 1 || !strings.Contains(output, c.want) {
			t.Errorf("%s%s gives %d: %s", c.source, c.flow, code, output)
		}
	}
}
