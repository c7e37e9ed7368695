package domain_test

import (
	"testing"
	"time"

	"millrace/domain"
)

const now = domain.Time(1_800_000_000_000_000)

// tripping is a breaker with a fixed answer to failures.
type tripping bool

func (b tripping) Record(served bool) bool { return bool(b) && !served }

func callAfter(try domain.Try) *domain.Call {
	return &domain.Call{
		Message: &domain.Message{Number: 1, Progress: &domain.Progress{Try: try, Calls: try.Attempts}},
		Plan:    &domain.Plan{Steps: []domain.PlanStep{{Name: "erp"}}},
	}
}

func replied(status int) domain.Result {
	return domain.Result{Class: domain.DefaultClass(status, false), Sent: true, Status: status, Started: now}
}

func TestDefaultClasses(t *testing.T) {
	for want, statuses := range map[domain.Class][]int{
		domain.ClassOK:      {200, 201, 204, 299},
		domain.ClassFail:    {400, 404, 405, 409, 410, 422, 499},
		domain.ClassRetry:   {403, 408, 500, 501, 505, 599},
		domain.ClassSuspend: {301, 302, 307, 429, 502, 503, 504},
		domain.ClassHalt:    {401},
	} {
		for _, status := range statuses {
			afterUnknown := want
			if status == 409 {
				afterUnknown = domain.ClassRetry
			}
			if first, later := domain.DefaultClass(status, false), domain.DefaultClass(status, true); first != want || later != afterUnknown {
				t.Errorf("%d is %s, and %s after an unknown outcome; want %s and %s", status, first, later, want, afterUnknown)
			}
		}
	}
}

func TestBackoffDoublesAndStaysAtItsCap(t *testing.T) {
	for _, limit := range []time.Duration{time.Second, 200 * 365 * 24 * time.Hour} {
		health := domain.Health{Breaker: tripping(false), Policy: domain.BackendPolicy{Attempts: 101, Backoff: time.Millisecond, MaxBackoff: limit}}
		full := float64(time.Millisecond)
		for spent := range 100 {
			verdict, _ := health.Judge(callAfter(domain.Try{Attempts: spent}), new(replied(500)), domain.Circumstances{}, now)
			if pause := float64(verdict.Due.Sub(now)); pause > full || pause < full*0.79 || verdict.Attempt != spent+1 || verdict.Final {
				t.Fatalf("failure %d gives %+v, a pause of %s; want up to a fifth less than %s", spent+1, verdict, time.Duration(pause), time.Duration(full))
			}
			full = min(2*full, float64(limit))
		}
	}
}

func TestWhoIsAtFault(t *testing.T) {
	timeout := domain.Result{Class: domain.ClassRetry, Sent: true, Started: now}
	rest := replied(503)
	rest.RetryAfter = time.Minute
	for name, c := range map[string]struct {
		result              domain.Result
		othersServed, probe bool
		trips               tripping
		fails, stops        bool // the message, at its last attempt; the backend
	}{
		"a refusal":                         {result: replied(422), trips: true, fails: true},
		"a 500":                             {result: replied(500), fails: true},
		"a 503":                             {result: replied(503)},
		"one 503 too many":                  {result: replied(503), trips: true, stops: true},
		"a 503 while others are served":     {result: replied(503), othersServed: true, fails: true},
		"a 429 while others are served":     {result: replied(429), othersServed: true},
		"a 401":                             {result: replied(401), stops: true},
		"a 401 while others are served":     {result: replied(401), othersServed: true, fails: true},
		"Retry-After":                       {result: rest, stops: true},
		"a timeout while nobody is served":  {result: timeout, stops: true},
		"a timeout while others are served": {result: timeout, othersServed: true, fails: true},
		"a probe":                           {result: replied(500), probe: true, stops: true},
	} {
		health := domain.Health{Breaker: c.trips, Policy: domain.BackendPolicy{Attempts: 3, Backoff: time.Second, Wait: time.Second}}
		if c.othersServed {
			health.Judge(callAfter(domain.Try{}), new(replied(200)), domain.Circumstances{}, now)
		}
		call := callAfter(domain.Try{Attempts: 2, FirstAt: now.Add(-time.Minute), FailedAt: now.Add(-time.Second)})
		call.Probe = c.probe
		verdict, report := health.Judge(call, &c.result, domain.Circumstances{}, now)
		if verdict.Final != c.fails || (verdict.Attempt == 3) != c.fails || (report != nil) != c.stops {
			t.Errorf("%s gives %+v and the report %+v; want that the message fails: %t, and the backend stops: %t", name, verdict, report, c.fails, c.stops)
		}
	}
}

// counting trips at the third failure in a row.
type counting struct{ failures int }

func (b *counting) Record(served bool) bool {
	if b.failures++; served {
		b.failures = 0
	}
	return b.failures >= 3
}

func TestAMessageAtFaultCannotSuspendItsBackendAlone(t *testing.T) {
	policy := domain.BackendPolicy{Attempts: 8, Backoff: time.Second, Wait: 5 * time.Second, MaxWait: time.Minute}
	health := domain.Health{Breaker: new(counting), Policy: policy}
	health.Judge(callAfter(domain.Try{}), new(replied(200)), domain.Circumstances{}, now)
	at := now.Add(time.Second)
	fail := func(number domain.Number) (domain.Verdict, *domain.Report) {
		call := callAfter(domain.Try{Attempts: 1, FirstAt: now.Add(-time.Minute), FailedAt: at})
		call.Message.Number = number
		return health.Judge(call, new(replied(503)), domain.Circumstances{}, at)
	}
	for _, seconds := range []int{1, 2, 4, 8, 16, 32, 60, 60} {
		verdict, report := fail(1)
		if report != nil || verdict.Attempt != 1 || verdict.Due.Sub(at) != time.Duration(seconds)*time.Second {
			t.Fatalf("while nobody else calls, a 503 gives %+v and the report %+v; want only a pause of %d s", verdict, report, seconds)
		}
		at = verdict.Due
	}
	fail(2)
	if _, report := fail(3); report == nil {
		t.Error("three such messages in a row do not suspend the backend")
	}
}
