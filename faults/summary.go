package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"payonce/faults/check"
)

const shownPerPromise = 3

type outcomes struct{ attempts, succeeded, failed, byReport, inCase int }

// summary adds up the seeds.
type summary struct {
	mu              sync.Mutex
	outcomes        map[string]*outcomes // by provider and kind
	faults, broken  map[string]int
	replies, events int
}

func newSummary() *summary {
	return &summary{outcomes: map[string]*outcomes{}, faults: map[string]int{}, broken: map[string]int{}}
}

// add judges a finished seed, prints its line, and reports whether it passed.
func (s *summary) add(w *world, took phases) bool {
	run := &w.witness.run
	violations := run.Violations()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies += len(run.Seen)
	s.events += len(run.Followed)
	for fault, n := range w.tally {
		s.faults[fault] += n
	}
	for _, a := range run.Final {
		s.count(&a)
	}
	fmt.Printf("seed %d: %d attempts under faults for %.0f s, healed in %.0f s, %d violations\n",
		w.seed, len(run.Final), took.storm.Seconds(), took.heal.Seconds(), len(violations))

	var dossier strings.Builder
	shown := map[string]int{}
	for _, v := range violations {
		s.broken[v.Promise]++
		line := strings.Join(strings.Fields(v.Promise+" "+run.Final[v.AttemptID].Provider+" "+v.AttemptID), " ") + ": " + v.Detail + "\n"
		if shown[v.Promise]++; shown[v.Promise] <= shownPerPromise {
			fmt.Print("  ", line)
		}
		dossier.WriteString(line)
		for _, row := range run.History[v.AttemptID] {
			fmt.Fprintf(&dossier, "    %s %s (%s) %s\n", row.At.Format("15:04:05.000"), row.Status, row.Source, row.Detail)
		}
	}
	if len(violations) > 0 || w.keep {
		if err := os.WriteFile(filepath.Join(w.dir, "violations.txt"), []byte(dossier.String()), 0o600); err != nil {
			fmt.Println(" ", err)
		}
		fmt.Println("  violations.txt and the logs are in", w.dir)
	}
	return len(violations) == 0
}

func (s *summary) count(a *check.Attempt) {
	for _, line := range []string{a.Provider + " " + a.Kind + "s", "all"} {
		if s.outcomes[line] == nil {
			s.outcomes[line] = &outcomes{}
		}
		o := s.outcomes[line]
		o.attempts++
		switch {
		case a.Open():
			o.inCase++
		case a.ResolvedBy == "report":
			o.byReport++
		case a.Status == check.Succeeded:
			o.succeeded++
		default:
			o.failed++
		}
	}
}

// print gives an error if any promise was broken.
func (s *summary) print(seeds int, took time.Duration) error {
	fmt.Printf("\n%-20s %9s %10s %8s %10s %11s %12s\n", "", "attempts", "succeeded", "failed", "by report", "still open", "no operator")
	var lines []string
	for _, kind := range bankKinds {
		lines = append(lines, kind.name+" payments", kind.name+" refunds")
	}
	for _, line := range append(lines, "all") {
		if o := s.outcomes[line]; o != nil {
			// Rounded down, so that 100% means all.
			share := float64((o.succeeded+o.failed)*10000/o.attempts) / 100
			fmt.Printf("%-20s %9d %10d %8d %10d %11d %11.2f%%\n", line, o.attempts, o.succeeded, o.failed, o.byReport, o.inCase, share)
		}
	}
	fmt.Println()
	for _, fault := range []string{kills, freezes, crashes, commitsCut, repliesCut, callsSpoiled, callsLate, hooksLost, hooksRepeated} {
		fmt.Printf("%9d %s\n", s.faults[fault], fault)
	}
	fmt.Printf("\nChecked %d replies and %d events from %d seeds in %.0f s.\n", s.replies, s.events, seeds, took.Seconds())
	if len(s.broken) == 0 {
		fmt.Println("No violation of P1 to P8.")
		return nil
	}
	var counts []string
	for _, promise := range slices.Sorted(maps.Keys(s.broken)) {
		counts = append(counts, fmt.Sprintf("%d of %s", s.broken[promise], promise))
	}
	return fmt.Errorf("violations: %s", strings.Join(counts, ", "))
}
