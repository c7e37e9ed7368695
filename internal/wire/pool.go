package wire

// Pool is a pool's workers, and where their time goes.
type Pool struct {
	Name    string     `json:"name"`
	Workers int        `json:"workers"`
	Busy    int        `json:"busy"`
	Queued  int        `json:"queued"`
	Steps   []PoolStep `json:"steps"`
	// Diagnosis says in plain words what waits long and what to do. It is empty when nothing does.
	Diagnosis string `json:"diagnosis"`
}

// PoolStep is one step's use of a pool.
type PoolStep struct {
	Flow   string `json:"flow"`
	Step   string `json:"step"`
	Queued int    `json:"queued"`
	Busy   int    `json:"busy"`
	Wait   Times  `json:"wait"`
	Work   Times  `json:"work"`
}

// Times sums up the last five to ten seconds. Percentiles are at most a fifth too high.
type Times struct {
	Count uint64  `json:"count"`
	Mean  float64 `json:"mean_ms"`
	P50   float64 `json:"p50_ms"`
	P99   float64 `json:"p99_ms"`
}

// Resize sets a pool's workers until the next reload.
type Resize struct {
	Action
	Workers int `json:"workers"`
}

// Tune sets a flow's window, such as "10s", or its max_groups, until the next reload.
type Tune struct {
	Action
	Window    string `json:"window,omitempty"`
	MaxGroups *int   `json:"max_groups,omitempty"`
}
