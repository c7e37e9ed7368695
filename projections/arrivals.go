package projections

import (
	"fmt"

	"millrace/domain"
	"millrace/outbox"
)

// Each function here names rows e of the log, among which are the wanted arrivals between two positions.

// arrivalsWithID goes by the table of identities, and gives each row's position as number too.
func arrivalsWithID(c *conditions, id, group, after, upTo, way string) string {
	first, last := domain.IdentitiesOf(id, group)
	return fmt.Sprintf(`(
		SELECT number FROM millrace.identities WHERE key BETWEEN %s AND %s AND number > %s AND number <= %s ORDER BY number%s) found
		CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position = number LIMIT 1) e`,
		c.parameter([16]byte(first)), c.parameter([16]byte(last)), after, upTo, way)
}

// arrivalsInFlow goes by a flow's runs, and gives where each row's run begins as leader. The
// earliest positions are read as one run, since theirs may begin on an earlier page or in an archive.
func arrivalsInFlow(c *conditions, flow, after, upTo, way string) string {
	after = `(SELECT greatest(` + after + `, millrace.archived()))`
	return fmt.Sprintf(`(
		(SELECT %[2]s AS leader, %[2]s + 1 AS first, %[2]s + %[4]d AS last ORDER BY 1%[5]s)
		UNION ALL
		(SELECT position, greatest(position, %[2]s + %[4]d + 1), position + run - 1 FROM millrace.events
		 WHERE run IS NOT NULL AND message = position AND flow = %[1]s AND position > %[2]s AND position <= %[3]s ORDER BY position%[5]s)
		ORDER BY 1%[5]s) runs
		CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position BETWEEN first AND last OFFSET 0) e`,
		c.parameter(flow), after, upTo, outbox.MaxRun, way)
}
