package lookups

import (
	"encoding/json"
	"strconv"
	"testing"
	"testing/synctest"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/lookup"
)

func TestARefreshDuringALoadCountsForThoseWhoAskAfterIt(t *testing.T) {
	for table, want := range map[string]string{"public.rates": "2", "public.other": "1"} {
		synctest.Test(t, func(t *testing.T) {
			var cache Cache
			settings, finish, loads := &config.Lookup{Name: "rates"}, make(chan struct{}), 0
			ask := func(want string) {
				got, err := cache.Get(t.Context(), settings, func() (Loaded, error) {
					<-finish
					loads++
					return Loaded{lookup.Table{"load": json.RawMessage(strconv.Itoa(loads))}, []string{"public.rates"}}, nil
				})
				if err != nil || string(got["load"]) != want {
					t.Errorf("with %s changed, the answer is from load %s (%v), want %s", table, got["load"], err, want)
				}
			}
			go ask("1")
			synctest.Wait()
			cache.Refresh(&domain.LookupsRefreshed{Tables: []string{table}})
			go ask(want)
			synctest.Wait()
			close(finish)
			synctest.Wait()
		})
	}
}
