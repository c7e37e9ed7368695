package streams_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// sender is the other end of a source.
type sender struct {
	settings              string // the source's keys, in which the table or topic is called outbox
	write                 func(bodies ...string)
	cut, restore, silence func()
	// idForm pins the ids, without which a record that is read again after an upgrade would be taken twice.
	idForm string
	// awaitDrained, if set, returns once the other end counts everything as taken.
	awaitDrained func()
}

func forEachKind(t *testing.T, story func(*testing.T, sender)) {
	t.Parallel()
	for kind, prepare := range map[string]func(*testing.T) sender{
		"flag": flagSender, "debezium": debeziumSender, "watermill": watermillSender, "kafka": kafkaSender, "nats": natsSender,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			story(t, prepare(t))
		})
	}
}

func TestAKillInMidStreamNeitherLosesNorDoubles(t *testing.T) {
	forEachKind(t, func(t *testing.T, s sender) {
		latch := hubtest.NewLatch()
		erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
			latch.Wait(r)
			hubtest.Reply(w, http.StatusOK, "{}")
		})
		s.write(orders(1, 600)...)
		// The flow fills up part-way through a batch, which is then committed in part and not acknowledged.
		hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer, capacity: 250"))
		hub.AwaitEvents("message.accepted", 250)
		hub.Kill()
		s.write(orders(601, 700)...)
		latch.Open()
		hub.Start()
		wantOrders(t, hub, erp, 700)
		if s.awaitDrained != nil {
			s.awaitDrained()
		}

		hub.Stop()
		repeats := connect(t, hub.Database)
		repeats.run(`CREATE TABLE earlier AS SELECT max(position) FROM millrace.events`)
		s.write(orders(701, 700+customers)...)
		hub.Start()
		wantOrders(t, hub, erp, 700+customers)
		repeats.await(`SELECT count(*) FROM millrace.events, earlier WHERE type = 'message.duplicate' AND position > max`, "0")
	})
}

func TestAnOutageSuspendsAndResumesUnaided(t *testing.T) {
	forEachKind(t, func(t *testing.T, s sender) {
		erp := hubtest.NewBackend(t, nil)
		hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer"))
		s.write(orders(1, 20)...)
		hub.AwaitCompleted("orders", 20)
		s.cut()
		if source := awaitSource(t, hub, wire.SourceSuspended); source.Cause == "" || source.Fix == "" || source.LastPoll == nil {
			t.Fatalf("the source shows %+v", source)
		}
		s.restore()
		s.write(orders(21, 40)...)
		wantOrders(t, hub, erp, 40)
		awaitSource(t, hub, wire.SourceActive)
	})
}

func TestAServerThatFallsSilentIsLeftForANewConnection(t *testing.T) {
	forEachKind(t, func(t *testing.T, s sender) {
		erp := hubtest.NewBackend(t, nil)
		hub := hubtest.Start(t, sourceTo(erp, s.settings+", timeout: 2s", "group: .customer"))
		s.write(orders(1, 20)...)
		hub.AwaitCompleted("orders", 20)
		s.silence()
		s.write(orders(21, 40)...)
		wantOrders(t, hub, erp, 40)
	})
}

func TestAnUnreadableRecordLetsTheRestThrough(t *testing.T) {
	forEachKind(t, func(t *testing.T, s sender) {
		erp := hubtest.NewBackend(t, nil)
		const exact = `{"n": 9007199254740993, "amount": 19.90, "customer": "João"}`
		s.write(`{"n": 1}`, exact)
		hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer"))
		entry := awaitUnreadable(hub)
		hubtest.WantText(t, entry.Source+" "+entry.Place+" "+entry.Cause, "shop", "outbox", ".customer")
		want(t, "delivered", bodiesOf(erp.AwaitCalls(1)), exact)
		taken := hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.Group == "João" })
		if !regexp.MustCompile("^shop:" + s.idForm + "$").MatchString(taken.ID) {
			t.Errorf("the id is %s, want one like %s", taken.ID, s.idForm)
		}
		if s.awaitDrained != nil {
			s.awaitDrained()
		}
		hub.Act(hubtest.MessagePath(entry.Number, "/retry"), `{"body": {"n":1,"customer":"Ana"}}`)
		hubtest.WantText(t, erp.AwaitCalls(2)[1].Body, "Ana")
	})
}

func TestDoctorTriesEachKindAndTakesNothing(t *testing.T) {
	forEachKind(t, func(t *testing.T, s sender) {
		erp := hubtest.NewBackend(t, nil)
		config := sourceTo(erp, s.settings, "")
		hub := hubtest.New(t, config)
		s.write(orders(1, 1)...)
		hubtest.WantText(t, doctor(t, hub, config), "ok source shop")
		hubtest.WantText(t, doctor(t, hub, strings.ReplaceAll(config, "outbox", "misspelt")), "FAIL source shop", "misspelt", "fix:")
		s.cut()
		hubtest.WantText(t, doctor(t, hub, config), "FAIL source shop", "Check that it is running")
		s.restore()
		hub.Start()
		hub.AwaitCompleted("orders", 1)
	})
}
