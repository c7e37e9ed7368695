package domain_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"millrace/domain"
)

// Nodes confer in a random order, and their calls end at random.
func TestNodesShareALimitWithoutPassingItOrStarving(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes, total := 2+random.IntN(4), 1+random.IntN(8)
		claims, running, calls := domain.Claims{}, make([]int, nodes), make([]int, nodes)
		for now := domain.Time(1); now < domain.Time(0).Add(30*time.Second); now = now.Add(25 * time.Millisecond) {
			i := random.IntN(nodes)
			node := domain.Epoch(i + 1)
			own := claims[node]
			own.Wanted = total
			claims[node] = own
			part := claims.Part(node, total, now)
			if own.Granted == 0 && part > 0 {
				own.Since = now
			}
			running[i] -= random.IntN(running[i] + 1)
			calls[i] += max(part-running[i], 0)
			running[i] = max(running[i], part)
			own.Granted, own.Taken = part, running[i]
			claims[node] = own
			sum := 0
			for _, count := range running {
				sum += count
			}
			if sum > total {
				t.Fatalf("seed %d: %v calls run under a limit of %d", seed, running, total)
			}
		}
		for i, count := range calls {
			if count < 5 {
				t.Fatalf("seed %d: node %d of %d made %d calls under a limit of %d", seed, i+1, nodes, count, total)
			}
		}
	}
}

func TestABusyNodeGetsWhatIdleOnesLeave(t *testing.T) {
	claims := domain.Claims{1: {}, 2: {Wanted: 9}, 3: {Wanted: 1}}
	for node, want := range map[domain.Epoch]int{1: 0, 2: 9, 3: 1} {
		if part := claims.Part(node, 10, 1); part != want {
			t.Errorf("node %d gets %d, want %d", node, part, want)
		}
	}
}
