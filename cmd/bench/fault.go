package main

import "fmt"

// fault ends the benchmark. A figure from a run that went wrong is worthless,
// so nothing recovers from one but main, after the deferred clean-ups.
type fault struct{ error }

func check(err error) {
	if err != nil {
		panic(fault{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func failf(format string, args ...any) { check(fmt.Errorf(format, args...)) }

// catch, deferred, turns a fault back into an error.
func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case fault:
		*err = caught.error
	default:
		panic(caught)
	}
}
