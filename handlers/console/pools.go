package console

import "millrace/internal/wire"

type poolsPage struct {
	Pools   []poolCard
	Vantage string
}

type poolCard struct {
	wire.Pool
	Rows []poolRow
}

// poolRow draws a step's mean wait and work, on a scale that its pool's steps share.
type poolRow struct {
	wire.PoolStep
	WaitWidth, WorkWidth string
}

func (c *Console) pools(v *visit) error {
	list, err := c.service.Pools(everything)
	nodes := items[wire.Node](&err)(c.service.Nodes(v.ctx(), everything))
	if err != nil {
		return err
	}
	var cards []poolCard
	for _, pool := range list.Items {
		card, longest := poolCard{Pool: pool}, 0.001
		for _, step := range pool.Steps {
			longest = max(longest, step.Wait.Mean+step.Work.Mean)
		}
		for _, step := range pool.Steps {
			card.Rows = append(card.Rows, poolRow{step, percent(100 * step.Wait.Mean / longest), percent(100 * step.Work.Mean / longest)})
		}
		cards = append(cards, card)
	}
	return show(v, live("pools", "Pools", "Pools"), poolsPage{cards, vantage(nodes)})
}
