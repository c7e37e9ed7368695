package chaos

import (
	"fmt"
	"os"

	"millrace/internal/witness"
)

var (
	loose    = &witness.Flow{Name: "loose", Steps: []witness.Step{{Name: "erp"}}}
	arrivals = &witness.Flow{Name: "arrivals", Steps: []witness.Step{{Name: "erp"}}}
	numbered = &witness.Flow{Name: "numbered", Steps: []witness.Step{{Name: "erp"}}}
	orders   = &witness.Flow{Name: "orders", Steps: []witness.Step{{Name: "tax"}, {Name: "erp"}, {Name: "ledger"}}}
	payments = &witness.Flow{Name: "payments", Steps: []witness.Step{{Name: "tax"}, {Name: "bank", Once: true}}}
)

var backendNames = []string{"erp", "tax", "ledger", "bank"}

// Each revision changes a pool, a limit and the requests of two flows, whose repeats must keep their bytes all the same.
// Attempts never run out, so every failure is a refusal or a doubt that the witness knows of.
const configuration = `
pools:
  default: {workers: %[6]d}
backends:
  erp: {url: "http://%[1]s", %[8]s}
  tax: {url: "http://%[2]s", %[8]s}
  ledger: {url: "http://%[3]s", max_calls: %[7]d, %[8]s}
  bank: {url: "http://%[4]s", %[8]s}
flows:
  loose:
    id: .id
    steps: [{name: erp, backend: erp, path: /0, body: '{id, amount, revision: %[5]d}'}]
  arrivals:
    id: .id
    group: .group
    steps: [{name: erp, backend: erp, path: /0}]
  numbered:
    id: .id
    group: .group
    order: {by: .place, mode: sequence, gap_timeout: 1h}
    steps: [{name: erp, backend: erp, path: /0, body: '{id, amount, revision: %[5]d}'}]
  orders:
    id: .id
    group: .group
    steps:
      - {name: tax, backend: tax, path: /0, compensate: {path: /0, body: '{id, undoes: $key}'}}
      - {name: erp, backend: erp, path: /1, body: '{id, tax: $steps.tax}', compensate: {path: /1, body: '{id, undoes: $key}'}}
      - {name: ledger, backend: ledger, path: /2, body: '{id, erp: $steps.erp}', compensate: {path: /2, body: '{id, undoes: $key}'}}
  payments:
    id: .id
    group: .group
    steps:
      - {name: tax, backend: tax, path: /0, compensate: {path: /0, body: '{id, undoes: $key}'}}
      - {name: bank, backend: bank, path: /1, repeatable: false}
`

const backendPolicy = `timeout: 2s, retry: {attempts: 1000, backoff: 50ms, max_backoff: 500ms}, suspend: {after: 5, wait: 200ms, max_wait: 1s}`

// writeConfig writes the next revision.
func (r *run) writeConfig() error {
	r.revision++
	b := r.backends
	text := fmt.Sprintf(configuration, b[0].address, b[1].address, b[2].address, b[3].address, r.revision, 48+16*(r.revision%2), 8+4*(r.revision%3), backendPolicy)
	if err := os.WriteFile(r.configFile()+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(r.configFile()+".new", r.configFile())
}
