package files_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestEachFormatGivesItsRecords(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	s.drop("a.CSV", "\uFEFFContacts;\r\n\r\nnr;name\r\n007;Ana\r\n")
	s.drop("b.jsonl", "{\"n\": 1.10}\r\n\r\n{\"n\": 2}\r\n")
	s.drop("c.json", "[\n {\"n\": 3},\n {\"n\": 4}\n]")
	s.drop("d.json", `{"n": [5]}`)
	s.drop("e.xml", `<n>6</n>`)
	s.awaitArchived(5)
	s.wantBodies(`{"nr":"007","name":"Ana"}`, `{"n": 1.10}`, `{"n": 2}`, `{"n": 3}`, `{"n": 4}`, `{"n": [5]}`, `<n>6</n>`)
}

func TestElementNamesTheRecordsOfXMLAndJSON(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "element: row,", "")
	s.drop("a.xml", `<rows xmlns="urn:a"><row>1</row><row>2</row></rows>`)
	s.drop("b.json", `{"made": "today", "row": [{"n": 3}]}`)
	s.awaitArchived(2)
	s.wantBodies(`<row xmlns="urn:a">1</row>`, `<row xmlns="urn:a">2</row>`, `{"n": 3}`)
}

func TestAnUnreadableRecordGoesToTheInboxAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "id: .nr, group: .name,")
	file := "nr;name\n1;Ana\n2\n;Bia\n4;Caio;extra\n5;Davi\n"
	s.drop("a.csv", file)
	entries := s.awaitInbox(3)
	hubtest.WantText(t, entries[0].Cause, "source drop, a.csv, line 3", "number of values", "nr;name 2")
	hubtest.WantText(t, entries[1].Cause, "a.csv, line 4", "id (.nr)", "Bia")
	if e := entries[2]; e.Kind != domain.KindUnreadable || e.Source != "drop" || e.Place != "a.csv, line 5" {
		t.Errorf("the entry is %+v", e)
	}
	s.awaitArchived(1)
	s.drop("a.csv", file)
	s.awaitArchived(2)
	if made := s.EventsOf("message.unreadable"); len(made) != 3 {
		t.Errorf("reading the file twice made %d entries", len(made))
	}

	retry := hubtest.MessagePath(entries[0].Number, "/retry")
	hubtest.WantText(t, s.Refused(retry, "", http.StatusConflict), "still cannot be read")
	hubtest.WantText(t, s.Refused(retry, `{"body": {"nr": "2"}}`, http.StatusUnprocessableEntity), "group (.name)")
	hubtest.WantText(t, s.Act(retry, edit("nr;name\n2;Ana")).Detail, "taken in as message")
	s.Refused(retry, edit("nr;name\n2;Ana"), http.StatusConflict)
	s.Act(hubtest.MessagePath(entries[1].Number, "/retry"), `{"body": {"nr":"3","name":"Bia"}}`)
	s.Act(hubtest.MessagePath(entries[2].Number, "/discard"), "")
	s.awaitInbox(0)
	s.wantBodies(`{"nr":"1","name":"Ana"}`, `{"nr":"2","name":"Ana"}`, `{"nr":"3","name":"Bia"}`, `{"nr":"5","name":"Davi"}`)
	if inGroup := hubtest.List[wire.Message](s.Hub, "/v1/messages?group=Ana"); len(inGroup) != 2 {
		t.Errorf("the corrected row is not in its group: %v", inGroup)
	}
	if original := s.Message(entries[0].Number); original.State != domain.Resolved || string(original.Events[0].Document.Body) != `"nr;name\n2"` {
		t.Errorf("the record is %s, and was %s", original.State, original.Events[0].Document.Body)
	}
	s.Act(hubtest.MessagePath(entries[2].Number, "/erase"), "")
	s.Stop()
	if outcome := hubtest.Run(t, hubtest.Command(t, "verify", "--database", s.Database)); outcome.ExitCode != 0 {
		t.Errorf("verify says %+v", outcome)
	}
}

func TestUnreadableRecordsAreTakenOnceTheFlowIsMended(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "group: .customer,")
	s.drop("a.csv", header+rows(1, 2))
	s.awaitInbox(2)
	s.awaitArchived(1)
	if !s.Reload(s.config("", "group: .name,")) {
		t.Fatal("the reload is refused")
	}
	if result := hubtest.Decode[wire.BulkResult](t, s.Do(http.MethodPost, "/v1/inbox/retry?kind=unreadable", ""), http.StatusOK); result.Count != 2 {
		t.Errorf("the retry gives %+v", result)
	}
	s.drop("a.csv", header+rows(1, 2)) // by someone who did not know of the retry
	s.awaitArchived(2)
	s.wantBodies(`{"nr":"r0001","name":"Lúcia"}`, `{"nr":"r0002","name":"Lúcia"}`)
}

func TestAFileThatCannotBeUnderstoodIsOneEntry(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	causes := map[string][2]string{
		"cut.json":  {"[{\"n\": 1},\n{\"n\":", "cut off"},
		"cut.xml":   {"<a><b>1</b>", "XML"},
		"twice.csv": {"a,a\n1,2\n", "both named"},
		"notes.doc": {"hello", "rename the file"},
		"huge.xml":  {"<a>" + strings.Repeat("x", 16<<20) + "</a>", "element"},
	}
	for name, c := range causes {
		s.drop(name, c[0])
	}
	s.drop("good.ndjson", "{}\n")
	s.awaitArchived(len(causes) + 1)
	for _, entry := range s.awaitInbox(len(causes)) {
		name, _, _ := strings.Cut(entry.Place, ",")
		hubtest.WantText(t, entry.Cause, name, causes[name][1])
		if name == "cut.json" {
			hubtest.WantText(t, s.Refused(hubtest.MessagePath(entry.Number, "/retry"), `{"body": [{}, {}]}`, http.StatusConflict), "whole file")
		}
	}
	s.wantBodies("{}")
}

func TestALineThatIsNotJSONIsCorrectedAsText(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	s.drop("a.ndjson", "{\"n\": 1}\n{\"n\": 2\n")
	entry := s.awaitInbox(1)[0]
	line, _ := s.run("messages", "document", fmt.Sprint(entry.Number), "--hub", s.URL())
	s.Act(hubtest.MessagePath(entry.Number, "/retry"), edit(strings.TrimSpace(line)+"}"))
	s.wantBodies(`{"n": 1}`, `{"n": 2}`)
}

func TestCSVIsReadAsTheFlowSays(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "csv: {charset: windows-1252, columns: [nr, name]},")
	s.drop("a.csv", "nr;NAME\nr0001;L\xfacia\n")
	s.wantRows(1)
}
