// Command bench times Millrace beside River, DBOS and stock watermill-sql, and
// then alone at size, on one scratch PostgreSQL with fsync on. Load generator
// and backend share this process, and everything is on loopback. It needs Linux.
//
//	go run . [flags] [MEASUREMENT...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
)

type measurement struct {
	name string
	run  func(*lab)
}

func measurements() []measurement {
	var all []measurement
	for _, race := range races {
		all = append(all, measurement{race.name, race.run})
	}
	return append(all,
		measurement{"history", history}, measurement{"backlog", backlog}, measurement{"shapes", shapes},
		measurement{"breadth", breadth}, measurement{"tracing", tracing}, measurement{"sources", sources}, measurement{"nodes", nodes})
}

func main() {
	var o options
	flag.IntVar(&o.runs, "runs", 3, "rounds of each race, of which the median counts")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies every size")
	flag.IntVar(&o.groups, "groups", 1000, "groups that a race's messages are spread over")
	flag.IntVar(&o.pad, "pad", 450, "bytes of padding in a race's messages")
	flag.StringVar(&o.peers, "peers", "river,dbos,watermill,proxy", "peers to race")
	flag.StringVar(&o.binary, "millrace", "", "binary to measure (default: built from this checkout)")
	flag.Parse()
	debug.SetGCPercent(raceGCPercent) // this process should take as little of the machine as it can

	chosen, names := measurements(), []string{}
	for _, m := range chosen {
		names = append(names, m.name)
	}
	if flag.NArg() > 0 {
		chosen = slices.DeleteFunc(chosen, func(m measurement) bool { return !slices.Contains(flag.Args(), m.name) })
	}
	if flag.NArg() > len(chosen) {
		fmt.Fprintln(os.Stderr, "bench: choose among", strings.Join(names, " "))
		os.Exit(2)
	}
	if err := run(o, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, chosen []measurement) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	defer catch(&err)
	l := &lab{options: o, ctx: ctx}
	defer l.close()
	l.open()
	for _, m := range chosen {
		m.run(l)
	}
	if len(l.short) > 0 {
		return fmt.Errorf("short of target: %s", strings.Join(l.short, "; "))
	}
	fmt.Println("every target holds")
	return nil
}
