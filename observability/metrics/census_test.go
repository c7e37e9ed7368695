package metrics

import (
	"testing"
	"testing/synctest"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
)

func TestASlowCensusHoldsUpNoScrapeButTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var taken domain.Time
		taker := censusTaker{take: func() engine.Census {
			time.Sleep(time.Second)
			taken++
			return engine.Census{"orders": {Oldest: taken}}
		}}
		taker.latest()
		var shown domain.Time
		for range 100 {
			began := time.Now()
			shown = taker.latest()["orders"].Oldest
			if waited := time.Since(began); waited > censusPatience {
				t.Errorf("a scrape waited %s", waited)
			}
			time.Sleep(2 * time.Second)
		}
		if shown < 9 || shown > 11 {
			t.Errorf("after 200 s a scrape shows census %d, want about the tenth", shown)
		}
	})
}
