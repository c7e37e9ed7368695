package wire

import "millrace/domain"

// Subscription is how far a subscription has got, and what holds it up.
type Subscription struct {
	Name    string            `json:"name"`
	Backend string            `json:"backend"`
	State   SubscriptionState `json:"state"`
	// Position is the event up to which all is delivered. Behind counts the events after it, chosen or not.
	Position domain.Position `json:"position"`
	Behind   int64           `json:"behind"`
	Cause    string          `json:"cause"`
	Fix      string          `json:"fix"`
}

// SubscriptionState is its backend's [domain.BackendState], or else [SubscriptionRetrying].
type SubscriptionState string

// SubscriptionRetrying means that the backend is active, but the last delivery failed.
const SubscriptionRetrying SubscriptionState = "retrying"
