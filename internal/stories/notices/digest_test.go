package notices

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestADigestOutlastsA451AndKeepsALongLine(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	server := hubtest.NewMailServer(t, hubtest.MailOptions{Refuse: func(command, _ string) int {
		if command == "DATA" && attempts.Add(1) == 1 {
			return 451
		}
		return 0
	}})
	hub := hubtest.Start(t, shop(echoingERP(t), server.URL)+notify("to: [ops@example.com], max_errors: 3"))
	line := strings.Repeat("ação", 1250)
	hub.SendAll("orders", `{"id": "bad-1", "note": "`+line+`"}`, `{"id": "good"}`, "{\"id\": \"bad-2\"}")
	hub.Send("orders", "{\"id\": \"bad-3\", \"list\": [1\n,2],\r\n\"last\":\n3}")
	mail := server.AwaitMails(1)[0]
	t.Log(strings.ReplaceAll(mail.Text, line, "…"))
	hubtest.WantText(t, mail.Subject, "3 new inbox entries for backend erp")
	hubtest.WantText(t, mail.Text, line, `id "bad-1"`, `id "bad-2"`, `id "bad-3"`, "3 rejected in flow orders", "422", "\n    3}")
	if strings.Contains(mail.Text, erpSecret) || strings.Contains(mail.Text, "good") {
		t.Errorf("the mail says too much: %s", mail.Text)
	}
	hub.Act("/v1/backends/erp/suspend", "")
	if next := server.AwaitMails(2)[1]; next.Subject != "Millrace: backend erp is suspended" || attempts.Load() != 3 {
		t.Errorf("the second mail is %q, after %d attempts in all", next.Subject, attempts.Load())
	}
}

func TestEntriesAreCollectedByBackendOrElseByFlow(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, shop(echoingERP(t), webhook.URL)+notify("path: /hook, every: 200ms"))
	hub.SendAll("orders", `{"id": "bad"}`, `{"id": 1}`)
	hub.Post("orders", `{"id": 1, "other": true}`)
	hub.SendAll("receipts", `{"till": "gap", "n": 2}`, `{"till": "late", "n": 0}`, `{"till": "sum", "n": 1}`)
	want := map[domain.Kind]string{"rejected": "erp", "conflict": "orders", "gap": "receipts", "late": "receipts", "expression": "erp"}
	got := map[domain.Kind]string{}
	hubtest.Eventually(t, "every kind is in a digest", func() bool {
		for _, notice := range noticesAt(t, webhook) {
			for _, entry := range notice.Entries {
				got[entry.Kind] = notice.Backend + notice.Flow
			}
		}
		return len(got) == len(want)
	})
	if call := webhook.Calls()[0]; !maps.Equal(got, want) || call.Path != "/hook" {
		t.Errorf("%s got %v, want %v", call.Path, got, want)
	}
}

func TestAStuckMessageIsNamedOnceEachTimeItSticks(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	config := shop(echoingERP(t), webhook.URL)
	hub := hubtest.Start(t, config+notify("every: 100ms, stuck_after: 1h"))
	failed := hub.Send("orders", `{"id": "bad"}`)
	hub.AwaitState(hub.Send("orders", `{"id": "quick"}`), domain.Completed)
	awaitNotices(t, webhook, 1)
	hub.Act("/v1/flows/orders/pause", "")
	first := hub.SendAll("orders", `{"id": 1}`, `{"id": 2}`)[0].Number
	hub.Reload(config + notify("every: 100ms, stuck_after: 100ms"))
	if stuck := awaitNotices(t, webhook, 2)[1].Stuck[0]; stuck.Flow != "orders" || stuck.Oldest[0].Number != first || stuck.Oldest[1].ID != "2" {
		t.Errorf("the stuck ones are %+v", stuck)
	}
	hub.Act(hubtest.MessagePath(failed, "/retry"), "")
	if stuck := awaitNotices(t, webhook, 3)[2].Stuck[0]; stuck.Oldest[0].Number != failed {
		t.Errorf("the stuck ones are %+v", stuck)
	}
	wantGists(t, hub, webhook, "1 new inbox entry for backend erp", "2 messages pending for over 100ms", "1 message pending for over 100ms")
}

func TestAStormIsCountedInAFewDigests(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, shop(echoingERP(t), webhook.URL)+notify("max_errors: 2"))
	hub.SendAll("orders", refused(1, 5*2+20+200)...)
	notices := awaitNotices(t, webhook, 7)
	var counts []int
	for _, notice := range notices {
		counts = append(counts, notice.Count)
	}
	if last := notices[6]; !slices.Equal(counts, []int{2, 2, 2, 2, 2, 20, 200}) || len(last.Entries) != 100 || last.Causes[0].Count != 200 {
		t.Errorf("the digests count %v, and the last lists %d and has the causes %+v", counts, len(last.Entries), last.Causes)
	}
}

func TestErasedContentIsNotSent(t *testing.T) {
	t.Parallel()
	webhook := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, shop(echoingERP(t), webhook.URL)+notify("max_errors: 2"))
	number := hub.Send("orders", `{"id": "bad", "name": "Private Person"}`)
	hub.AwaitState(number, domain.Failed)
	hub.Act(hubtest.MessagePath(number, "/discard"), "")
	hub.Act(hubtest.MessagePath(number, "/erase"), `{"reason": "on request"}`)
	hub.Send("orders", `{"id": "bad too"}`)
	if entries := awaitNotices(t, webhook, 1)[0].Entries; entries[0].Quote != "" || !strings.Contains(entries[1].Quote, "bad too") {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestARefusedRecipientSilencesNoOther(t *testing.T) {
	t.Parallel()
	server := hubtest.NewMailServer(t, hubtest.MailOptions{Refuse: func(_, argument string) int {
		if argument == "gone@example.com" {
			return 550
		}
		return 0
	}})
	hub := hubtest.Start(t, shop(echoingERP(t), server.URL)+notify("to: [gone@example.com, ops@example.com]"))
	hub.Act("/v1/backends/erp/suspend", "")
	if to := server.AwaitMails(1)[0].To; !slices.Equal(to, []string{"ops@example.com"}) {
		t.Errorf("the mail went to %v", to)
	}
	hubtest.Eventually(t, "the hub names the address", func() bool { return strings.Contains(hub.Output(), "gone@example.com") })
}

func TestARefusedNoticeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	taken := make(chan wire.NoticeType, 8)
	webhook := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		switch {
		case !strings.Contains(call.Body, `"digest"`):
			taken <- wire.NoticeSuspended
		case mended.Load():
			taken <- wire.NoticeDigest
		default:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	})
	hub := hubtest.Start(t, shop(echoingERP(t), webhook.URL)+notify("max_errors: 1"))
	hub.Send("orders", `{"id": "bad"}`)
	webhook.AwaitCalls(1)
	hub.Act("/v1/backends/erp/suspend", "")
	hubtest.Eventually(t, "the later notice passes", func() bool { return len(taken) == 1 })
	mended.Store(true)
	hubtest.Eventually(t, "the refused notice follows", func() bool { return len(taken) == 2 })
	if first, second := <-taken, <-taken; first != wire.NoticeSuspended || second != wire.NoticeDigest {
		t.Errorf("%s came, and then %s", first, second)
	}
}
