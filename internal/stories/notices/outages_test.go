package notices

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestAnOutageIsOneNoticeHoweverManyProbesFail(t *testing.T) {
	t.Parallel()
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { w.WriteHeader(int(status.Load())) })
	webhook := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, shop(erp, webhook.URL)+notify("every: 50ms"))
	number := hub.Send("orders", `{"id": 1}`)
	hub.AwaitEvents("backend.probe_failed", 5)
	hub.Kill()
	hub.Start()
	hub.AwaitEvents("backend.probe_failed", 20)
	status.Store(http.StatusUnauthorized)
	hub.AwaitBackend("erp", domain.BackendIsHalted)
	status.Store(http.StatusOK)
	hub.Act("/v1/backends/erp/resume", `{"reason": "new password"}`)
	hub.AwaitState(number, domain.Completed)
	wantGists(t, hub, webhook, "backend erp is suspended", "backend erp is halted", "backend erp has recovered")
	notices := noticesAt(t, webhook)
	hubtest.WantText(t, notices[0].Cause, "503")
	if last := notices[2]; !last.AwaySince.Equal(notices[0].Time) || last.Cause != "new password" || last.Actor != "local" {
		t.Errorf("the recovery is %+v", last)
	}
}

func TestNothingIsLostToAMailOutageACrashOrAnotherNode(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var firstTry atomic.Pointer[string]
	server := hubtest.NewMailServer(t, hubtest.MailOptions{Refuse: func(command, mail string) int {
		if command != "DATA" || up.Load() {
			return 0
		}
		firstTry.CompareAndSwap(nil, &mail)
		return 421
	}})
	config := shop(echoingERP(t), server.URL) + notify("to: [ops@example.com], max_errors: 2")
	hub := hubtest.Start(t, config)
	for _, line := range refused(1, 3) {
		hub.AwaitState(hub.Send("orders", line), domain.Failed)
	}
	hubtest.Eventually(t, "a mail is put off", func() bool { return firstTry.Load() != nil })
	hub.Kill()
	other := hubtest.New(t, config)
	other.Database = hub.Database
	other.Start()
	other.AwaitState(other.Send("orders", refused(4, 1)[0]), domain.Failed)
	up.Store(true)
	mails := server.AwaitMails(2)
	hubtest.WantText(t, *firstTry.Load(), mails[0].Header.Get("Message-ID"))
	hubtest.WantText(t, mails[0].Text, `"bad-1"`, `"bad-2"`)
	hubtest.WantText(t, mails[1].Text, `"bad-3"`, `"bad-4"`)
	other.Act("/v1/backends/erp/suspend", "")
	hubtest.WantText(t, server.AwaitMails(3)[2].Subject, "is suspended")
}

func TestNothingIsSaidOfThePast(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	off := shop(echoingERP(t), webhook.URL)
	on := off + notify("max_errors: 1")
	hub := hubtest.Start(t, off)
	fail := func(id int) { hub.AwaitState(hub.Send("orders", refused(id, 1)[0]), domain.Failed) }
	fail(1)
	hub.Act("/v1/backends/erp/suspend", "")
	hub.Act("/v1/backends/erp/resume", "")
	hub.Reload(on)
	fail(2)
	awaitNotices(t, webhook, 1)
	hub.Stop()
	if printed, err := hubtest.Command(t, "rebuild", "--database", hub.Database).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	hub.Start()
	hub.Reload(off)
	fail(3)
	hub.Reload(on)
	fail(4)
	wantGists(t, hub, webhook, "1 new inbox entry for backend erp", "1 new inbox entry for backend erp")
	if notices := noticesAt(t, webhook); notices[0].Entries[0].ID != "bad-2" || notices[1].Entries[0].ID != "bad-4" {
		t.Errorf("the notices are %+v", notices)
	}
	if shown := string(hub.Do(http.MethodGet, "/v1/config", "").Body); !strings.Contains(shown, `"stuck_after":"15m"`) {
		t.Errorf("the configuration is shown as %s", shown)
	}
}

func TestASourceIsToldOfLikeABackend(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, shop(echoingERP(t), webhook.URL)+notify("max_errors: 1")+
		"sources: {drop: {kind: folder, url: ./incoming, match: '*.ndjson', flow: orders, poll: 20ms, settle: 20ms}}")
	awaitNotices(t, webhook, 1)
	if err := os.Mkdir(filepath.Join(hub.Folder, "incoming"), 0o700); err != nil {
		t.Fatal(err)
	}
	awaitNotices(t, webhook, 2)
	hub.WriteFile("incoming/orders.ndjson", "{\"id\": 1}\n{\"name\": \"Private Person\"}\n")
	hubtest.WantText(t, awaitNotices(t, webhook, 3)[2].Entries[0].Place, "orders.ndjson, line 2")
	wantGists(t, hub, webhook, "source drop is suspended", "source drop has recovered", "1 new inbox entry for source drop")
	if body := webhook.Calls()[2].Body; strings.Contains(body, "Private") {
		t.Errorf("the record is quoted: %s", body)
	}
}
