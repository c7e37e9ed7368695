package api

import "millrace/internal/wire"

// ProblemOf is the status and the words that an error amounts to, for other faces of the hub to answer alike.
func ProblemOf(err error) *wire.Problem { return problemOf(err) }
