package kinds

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
)

// place is a folder that a backend of either kind writes in.
type place struct {
	t        *testing.T
	folder   string
	settings string
	setDown  func(bool)
}

func inBothPlaces(t *testing.T, story func(*testing.T, place)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		actual, link := t.TempDir(), filepath.Join(t.TempDir(), "share")
		setDown := func(down bool) {
			if down {
				must(t, os.Remove(link))
			} else {
				must(t, os.Symlink(actual, link))
			}
		}
		setDown(false)
		story(t, place{t, actual, fmt.Sprintf("kind: folder, url: %q", link), setDown})
	})
	t.Run("sftp", func(t *testing.T) {
		t.Parallel()
		server := hubtest.NewSFTP(t)
		story(t, place{t, server.Folder, server.Settings(), server.SetDown})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p place) config(erp string) string {
	return fmt.Sprintf(`
backends:
  out: {%s, %s}
  erp: {url: %q}
flows:
  orders:
    steps:
      - {name: file, backend: out, file: '\(.nr).csv', body: '[.nr, .total] | @csv', compensate: {action: remove}}
      - {name: erp, backend: erp}
  copies:
    steps:
      - {name: file, backend: out, file: '\(.nr).json', compensate: {file: '\(.nr).void'}}
`, p.settings, quick, erp)
}

func (p place) names() (names []string) {
	entries, err := os.ReadDir(p.folder)
	must(p.t, err)
	for _, entry := range entries {
		if entry.Name() != ".millrace" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (p place) wantNames(want ...string) {
	p.t.Helper()
	if got := p.names(); !slices.Equal(got, want) {
		p.t.Fatalf("the folder has %q, want %q", got, want)
	}
}

func (p place) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.folder, name))
	must(p.t, err)
	return string(content)
}

func (p place) write(name, content string) {
	must(p.t, os.MkdirAll(filepath.Dir(filepath.Join(p.folder, name)), 0o700))
	must(p.t, os.WriteFile(filepath.Join(p.folder, name), []byte(content), 0o600))
}

func (p place) take(name string) { must(p.t, os.Remove(filepath.Join(p.folder, name))) }

func receiptOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf(".millrace/%x/%x", sum[:1], sum[:16])
}

func TestFilesWaitOutAnOutageAndLeaveOthersAlone(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.Start(t, p.config(refusing(t).URL))
		doctor := []string{"doctor", "--config", hub.ConfigFile, "--database", hub.Database}
		command(t, hub, 0, doctor...)
		p.write("theirs.csv", "not ours")
		hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", `{"nr": "theirs"}`), domain.KindRejected).Cause, "another file")
		for _, name := range []string{"../up", "a/b", `a\\b`, "", `a\nb`, strings.Repeat("n", 300)} {
			hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", `{"nr": "`+name+`"}`), domain.KindExpression).Cause, "file's name")
		}
		p.setDown(true)
		number := hub.Send("orders", `{"nr": "007", "total": 1.10}`)
		hub.AwaitBackend("out", domain.BackendIsSuspended)
		hubtest.WantText(t, command(t, hub, 1, doctor...), "FAIL  backend out")
		p.setDown(false)
		hub.AwaitState(number, domain.Completed)
		p.wantNames("007.csv", "theirs.csv")
		if ours, theirs := p.read("007.csv"), p.read("theirs.csv"); ours != `"007",1.10` || theirs != "not ours" {
			t.Errorf("the files hold %q and %q", ours, theirs)
		}
	})
}

func TestOfManyMessagesWithOneNameOneWins(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.Start(t, p.config(refusing(t).URL))
		hub.SendAll("copies", slices.Repeat([]string{`{"nr": 1}`}, 20)...)
		hub.AwaitEvents("message.failed", 19)
		hub.AwaitCompleted("copies", 1)
	})
}

func TestAFileThatWasTakenIsNotWrittenAgainAfterAKill(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.New(t, p.config(refusing(t).URL))
		log := (&shop{t: t, url: hub.Database}).session()
		hub.Start()
		// No success can be recorded, as if the hub were killed just before.
		log.exec(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE USING ERRCODE = ''57P03''; END';
			CREATE TRIGGER stall AFTER INSERT ON millrace.events FOR EACH ROW WHEN (NEW.type = 'step.succeeded') EXECUTE FUNCTION stall()`)
		const document = `{ "nr": 1, "total": 1.10 }`
		number := hub.Send("copies", document)
		hubtest.Eventually(t, "the file appears", func() bool { return len(p.names()) > 0 })
		if got := p.read("1.json"); got != document {
			t.Errorf("the file holds %q", got)
		}
		hub.Kill()
		p.take("1.json")
		log.exec(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid();
			DROP FUNCTION stall CASCADE`)
		hub.Start()
		hub.AwaitState(number, domain.Completed)
		p.wantNames()
	})
}

func TestACompensationTakesBackOnlyItsOwnFile(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.Start(t, p.config(hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
			if strings.Contains(call.Body, "swapped") {
				p.write("swapped.csv", "another's")
			}
			hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
		}).URL))
		hub.AwaitEntry(hub.Send("orders", `{"nr": 1}`), domain.KindRejected)
		p.wantNames()
		hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", `{"nr": "swapped"}`), domain.KindCleanup).Cause, "taken or changed")
		number := hub.Send("copies", `{"nr": 2}`)
		hub.AwaitState(number, domain.Completed)
		hub.Act(hubtest.MessagePath(number, "/cancel"), "")
		hub.AwaitState(number, domain.Cancelled)
		p.wantNames("2.json", "2.void", "swapped.csv")
	})
}

func TestAFileThatNeverAppearedIsBarredAndNotVoided(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.Start(t, strings.Replace(p.config(refusing(t).URL), "after: 2", "after: 1000000", 1))
		p.setDown(true)
		number := hub.Send("copies", `{"nr": 1}`)
		hub.AwaitEvents("step.failed", 1)
		hub.Kill()
		hub.Start()
		hub.Act(hubtest.MessagePath(number, "/cancel"), "")
		hub.AwaitEvents("compensation.failed", 1)
		p.setDown(false)
		for _, event := range hub.AwaitState(number, domain.Cancelled).Events {
			if event.Type == "step.failed" {
				p.read(receiptOf(event.Request.Key) + "/undone")
			}
		}
		p.wantNames()
	})
}

func TestOldReceiptsAreCleared(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		hub := hubtest.Start(t, p.config(refusing(t).URL))
		p.setDown(true)
		number := hub.Send("copies", `{"nr": 1}`)
		hub.AwaitEvents("step.failed", 1)
		var shelf string
		for _, event := range hub.Message(number).Events {
			if event.Request != nil {
				shelf = filepath.Dir(receiptOf(event.Request.Key))
			}
		}
		old, recent := shelf+"/"+strings.Repeat("a", 32), shelf+"/"+strings.Repeat("b", 32)
		p.write(old+"/note", "{}")
		p.write(recent+"/note", "{}")
		must(t, os.Chtimes(filepath.Join(p.folder, old), time.Time{}, time.Now().AddDate(0, 0, -31)))
		p.setDown(false)
		hub.AwaitState(number, domain.Completed)
		hubtest.Eventually(t, "the old receipt is gone", func() bool {
			left, _ := filepath.Glob(filepath.Join(p.folder, old+"*"))
			return len(left) == 0
		})
		p.read(recent + "/note")
	})
}

func TestAWrongSFTPPasswordHalts(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-password-2002"
	p := place{settings: strings.Replace(hubtest.NewSFTP(t).Settings(), hubtest.SFTPPassword, wrong, 1)}
	hub := hubtest.Start(t, p.config(refusing(t).URL))
	hub.Send("copies", `{"nr": 1}`)
	hubtest.WantText(t, hub.AwaitBackend("out", domain.BackendIsHalted).Cause, "password")
	if shown := hub.Output() + string(hub.Do("GET", "/v1/events", "").Body) + string(hub.Do("GET", "/v1/config", "").Body); strings.Contains(shown, wrong) {
		t.Errorf("the password shows in %s", shown)
	}
}
