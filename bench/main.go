// Command bench measures the payonce binary, alone and against services built on DBOS and River.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	binary, databaseURL, logs string
	scenarios, only           string
	duration, warmup, long    time.Duration
	rounds, clients, peerPool int
	preloaded, size           int
	env, args                 []string
	settings                  map[string]string
}

type scenario struct {
	name, about string
	run         func(*lab, context.Context) error
}

var scenarios = []scenario{
	{"throughput", "attempts settled a second, by single POSTs and by runs, against the peers", (*lab).throughput},
	{"lone", "one attempt at a time, from POST to final state, against the peers", (*lab).lone},
	{"accept", "accept latency at half of peak load, open loop", (*lab).accept},
	{"slow", "a provider that answers in 300 ms", (*lab).slow},
	{"scale", "one, two and three instances on one database", (*lab).scale},
	{"stored", "throughput with 2,000,000 stored attempts, against an empty database", (*lab).stored},
	{"soak", "throughput, memory and the job table over 10 minutes", (*lab).soak},
	{"waiters", "memory and database connections with 5,000 long-polls", (*lab).waiters},
	{"idle", "memory and CPU of an idle instance with 50 tenants, over 30 s", (*lab).idle},
	{"run", "accepting a run of 10,000, and a single payment behind it", (*lab).bigRun},
	{"rate", "rate_limit 25 over three instances, for 30 s", (*lab).rate},
	{"overload", "ten times what the provider can take, for a minute", (*lab).overload},
	{"flood", "4,096 clients posting without pause, for a minute", (*lab).flood},
	{"features", "replays, polls, lists, feed, webhooks, export, report and console", (*lab).features},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if len(os.Args) > 1 && os.Args[1] == childCommand {
		err = runChild(ctx, os.Args[2:])
	} else {
		err = run(ctx, parseFlags())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	o := options{settings: map[string]string{}}
	about := "what to measure, separated by commas, or all:"
	for _, s := range scenarios {
		about += fmt.Sprintf("\n  %-11s %s", s.name, s.about)
	}
	flag.StringVar(&o.scenarios, "scenario", "throughput,lone", about+"\n")
	flag.StringVar(&o.only, "only", "", "contenders to keep, separated by commas: "+strings.Join(contenderNames(), ", "))
	flag.StringVar(&o.binary, "binary", "bin/payonce", "the payonce binary")
	flag.StringVar(&o.databaseURL, "database-url", "", "a PostgreSQL server to create databases on, instead of starting one")
	flag.StringVar(&o.logs, "logs", "", "a folder that keeps each process's log")
	flag.DurationVar(&o.duration, "duration", 4*time.Second, "how long each round applies load")
	flag.DurationVar(&o.warmup, "warmup", 500*time.Millisecond, "unmeasured load after each start")
	flag.DurationVar(&o.long, "long", 0, "replaces the length of soak, idle, rate, overload and flood")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds of each measurement")
	flag.IntVar(&o.clients, "clients", 64, "concurrent clients")
	flag.IntVar(&o.peerPool, "peer-pool", 20, "database connections of each peer")
	flag.IntVar(&o.preloaded, "stored", 0, "attempts to preload for stored (default 2,000,000), soak and features")
	flag.IntVar(&o.size, "size", 0, "replaces the count in waiters (5,000), run (10,000) and features (10,000)")
	flag.Func("env", "NAME=value for payonce's environment; repeatable", appendTo(&o.env))
	flag.Func("arg", "an extra argument of payonce serve; repeatable", appendTo(&o.args))
	flag.Func("pg", "name=value for the PostgreSQL that bench starts; repeatable", func(setting string) error {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return errors.New("want name=value")
		}
		o.settings[name] = value
		return nil
	})
	flag.Parse()
	return o
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func run(ctx context.Context, o options) (err error) {
	if o.rounds < 1 || o.clients < 1 || o.peerPool < 1 || o.duration <= 0 || o.long < 0 || o.size < 0 {
		return errors.New("-rounds, -clients, -peer-pool, -duration, -long and -size must be positive")
	}
	chosen, err := choose(scenarios, o.scenarios, func(s scenario) string { return s.name })
	if err != nil {
		return fmt.Errorf("-scenario: %w", err)
	}
	l := &lab{options: o}
	if l.contenders, err = choose(contenders, o.only, func(c contender) string { return c.name }); err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.open(ctx); err != nil {
		return err
	}
	for _, s := range chosen {
		fmt.Printf("\n## %s: %s\n", s.name, s.about)
		if err := s.run(l, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// choose picks the items that a comma-separated list names.
func choose[T any](all []T, list string, name func(T) string) ([]T, error) {
	if list == "" || list == "all" {
		return all, nil
	}
	var chosen []T
	for wanted := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(item T) bool { return name(item) == wanted })
		if i < 0 {
			return nil, fmt.Errorf("nothing is called %q; see -help", wanted)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
