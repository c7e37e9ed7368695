package domain

// RoutineKinds are what a bulk action takes unless it names a kind. The others each need a person's judgement.
func RoutineKinds() []Kind { return []Kind{KindRejected, KindExhausted, KindExpired, KindExpression} }
