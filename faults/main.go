// Command faults runs payonce as real processes under seeded faults, lets it heal,
// and checks its promises against the providers' own ledgers. See docs/faults.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	binary                  string
	seed                    uint64
	seeds, parallel         int
	attempts, rate          int
	kills, freezes, crashes int
	heal                    time.Duration
	keep                    bool
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "bin/payonce", "the payonce `program` to run")
	flag.Uint64Var(&o.seed, "seed", 1, "the first seed")
	flag.IntVar(&o.seeds, "seeds", 1, "how many seeds to run, each on a fresh database")
	flag.IntVar(&o.parallel, "parallel", 1, "how many seeds run at once")
	flag.IntVar(&o.attempts, "attempts", 3000, "attempts for each seed, at least")
	flag.IntVar(&o.rate, "rate", 400, "invoices a second for each seed, at most")
	flag.IntVar(&o.kills, "kills", 6, "times that an instance gets SIGKILL, for each seed")
	flag.IntVar(&o.freezes, "freezes", 2, "times that an instance is stopped past its leases, for each seed")
	flag.IntVar(&o.crashes, "crashes", 3, "PostgreSQL crashes for each seed")
	flag.DurationVar(&o.heal, "heal", 2*time.Minute, "how long the healed phase may take")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs of seeds that pass, too")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case min(o.seeds, o.parallel, o.attempts, o.rate) < 1 || o.heal <= 0:
		return errors.New("-seeds, -parallel, -attempts, -rate and -heal must be positive")
	case min(o.kills, o.freezes, o.crashes) < 0:
		return errors.New("-kills, -freezes and -crashes cannot be negative")
	}
	if o.binary, err = exec.LookPath(o.binary); err != nil {
		return fmt.Errorf("%w (make build makes it)", err)
	}
	began := time.Now()
	sum := newSummary()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.parallel)
	for seed := o.seed; seed < o.seed+uint64(o.seeds) && ctx.Err() == nil; seed++ {
		group.Go(func() error { return runSeed(ctx, o, seed, sum) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return sum.print(o.seeds, time.Since(began))
}
