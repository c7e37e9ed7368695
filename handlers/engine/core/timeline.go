package core

import (
	"container/heap"
	"iter"

	"millrace/domain"
)

// timeline holds things that fall due, soonest first. Nothing is ever taken
// out early: whoever finds an item due checks that it still matters.
type timeline[T any] []timed[T]

type timed[T any] struct {
	at   domain.Time
	item T
}

func (t timeline[T]) Len() int           { return len(t) }
func (t timeline[T]) Less(i, j int) bool { return t[i].at < t[j].at }
func (t timeline[T]) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *timeline[T]) Push(entry any)    { *t = append(*t, entry.(timed[T])) }

func (t *timeline[T]) Pop() any {
	last := len(*t) - 1
	entry := (*t)[last]
	(*t)[last], *t = timed[T]{}, (*t)[:last]
	return entry
}

func (t *timeline[T]) add(at domain.Time, item T) { heap.Push(t, timed[T]{at, item}) }

// next is when the first item falls due, or never.
func (t timeline[T]) next() domain.Time {
	if len(t) == 0 {
		return 0
	}
	return t[0].at
}

// due takes out the items that have fallen due.
func (t *timeline[T]) due(now domain.Time) iter.Seq2[domain.Time, T] {
	return func(yield func(domain.Time, T) bool) {
		for len(*t) > 0 && t.next() <= now {
			if entry := heap.Pop(t).(timed[T]); !yield(entry.at, entry.item) {
				return
			}
		}
	}
}
