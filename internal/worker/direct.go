package worker

import (
	"sync"
	"time"

	"github.com/riverqueue/river"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
	"payonce/internal/store"
)

// maxDirect keeps the direct queue under River's limit on workers, so a leased job never waits for one.
const maxDirect = river.QueueNumWorkersMax / 2

// directJobs are calls that the write path has claimed for this instance, on their way to River's workers.
type directJobs struct {
	mu       sync.Mutex
	closed   bool
	open     int // reserved and not yet finished
	claims   map[int64]*claim
	finished sync.WaitGroup
}

func (d *directJobs) reserve() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || d.open >= maxDirect {
		return false
	}
	d.open++
	d.finished.Add(1)
	return true
}

func (d *directJobs) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open--
	d.finished.Done()
}

func (d *directJobs) put(jobID int64, c *claim) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.claims == nil {
		d.claims = map[int64]*claim{}
	}
	d.claims[jobID] = c
}

func (d *directJobs) take(jobID int64) *claim {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.claims[jobID]
	delete(d.claims, jobID)
	return c
}

// drain must come before River stops: a leased send that never ran would count as ambiguous.
func (d *directJobs) drain() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.finished.Wait()
}

// Reserve implements store.Dispatcher.
func (p *Pool) Reserve(queue string) store.Slot {
	q := p.queues[queue]
	account, known := q.gate.account.KnownID()
	if !known || q.lane != jobs.Prompt || !p.direct.reserve() {
		return nil
	}
	pass := q.gate.tryEnter(q.lane)
	if pass == nil {
		p.direct.release()
		return nil
	}
	return &slot{pool: p, account: account, claim: claim{gate: q.gate, pass: pass}}
}

type slot struct {
	claim
	pool    *Pool
	account string
}

func (s *slot) Claim() attempt.Claim { return attempt.Claim{Sending: true, Account: s.account} }

func (s *slot) Start(jobID int64, args []byte, claimed *attempt.Outcome, asked time.Time) {
	s.Outcome, s.asked = claimed, asked
	s.pool.direct.put(jobID, &s.claim)
	s.pool.driver.Hand(jobID, args)
}

func (s *slot) Release() {
	s.gate.leave(s.pass, nil)
	s.pool.direct.release()
}
