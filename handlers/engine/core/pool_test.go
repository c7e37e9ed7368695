package core_test

import (
	"testing"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

var (
	orders  = route{"orders", "default", "erp"}
	reports = route{"reports", "default", "archive"}
)

func workers(count int) map[string]int { return map[string]int{"default": count} }

func TestAHangingBackendLeavesRoomInASharedPool(t *testing.T) {
	for _, c := range []struct{ workers, hanging, healthy int }{{2, 1, 1}, {4, 3, 1}, {8, 6, 1}, {64, 48, 12}} {
		r := newRig(t, workers(c.workers), core.BackendSettings{}, orders, reports)
		r.send("reports", 100)
		r.send("orders", 100)
		r.expectCalls("reports", c.hanging)
		r.expectCalls("orders", c.healthy)
	}
}

func TestALoneBackendGetsTheWholePoolUpToItsMaxCalls(t *testing.T) {
	for maxCalls, want := range map[int]int{0: 8, 3: 3, 20: 8} {
		r := newRig(t, workers(8), core.BackendSettings{MaxCalls: maxCalls}, orders)
		r.send("orders", 100)
		r.expectCalls("orders", want)
	}
}

func TestRateHoldsDespiteLateTimersAndIdleSpells(t *testing.T) {
	r := newRig(t, workers(200), core.BackendSettings{Interval: 10 * time.Millisecond}, orders)
	r.send("orders", 1)
	r.answer(200)
	r.pass(time.Hour)
	r.send("orders", 200)
	r.expectCalls("orders", 1)
	for end := r.now.Add(time.Second); r.wakeAt < end; {
		r.pass(r.wakeAt.Sub(r.now) + 2*time.Millisecond)
	}
	r.expectCalls("orders", 100)
}

func TestTrafficRampsUpAfterAProbe(t *testing.T) {
	r := newRig(t, workers(16), core.BackendSettings{}, orders)
	r.send("orders", 100)
	r.answer(503)
	r.expectCalls("orders", 0)
	r.pass(time.Second)
	for _, want := range []int{1, 2, 4} {
		r.expectCalls("orders", want)
		r.answer(200)
	}
	r.expectCalls("orders", 8)
	r.pass(2 * time.Second) // those eight hang
	r.expectCalls("orders", 16)
}

func TestProbesRotateAcrossPoolsUntriedFirst(t *testing.T) {
	r := newRig(t, map[string]int{"default": 4, "slow": 4}, core.BackendSettings{}, orders, route{"reports", "slow", "erp"})
	r.send("orders", 1)
	r.answer(503)
	r.send("reports", 2)
	for _, flow := range []string{"reports", "reports", "orders", "reports", "orders"} {
		r.pass(time.Second)
		r.expectCalls(flow, 1)
		r.answer(503)
	}
}

func TestABusyGroupTakesTurnsWithTheOthers(t *testing.T) {
	r := newRig(t, workers(1), core.BackendSettings{}, orders)
	for _, group := range "aaaabbc" {
		r.commit(domain.Event{Message: domain.Number(r.state.Position + 1), Flow: "orders", Group: string(group), Data: &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1}}})
	}
	served := ""
	for r.settle(); len(r.out) > 0; r.answer(200) {
		served += r.out[0].Lead().Message.Key().Name
	}
	if served != "abcabaa" {
		t.Errorf("the groups are served as %s", served)
	}
}
