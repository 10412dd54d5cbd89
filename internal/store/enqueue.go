package store

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
)

// Dispatcher is this instance's workers, as the write path sees them. It must not block.
type Dispatcher interface {
	// Wake says that a commit has added jobs to a queue.
	Wake(queue string)
	// Reserve takes a slot for a call from that queue, if one can start at once. Otherwise it gives nil.
	Reserve(queue string) Slot
}

// Slot is room for one call. It ends with either Start or Release.
type Slot interface {
	Claim() attempt.Claim
	// Start hands over a committed claim and its running job. The lease began after asked.
	Start(jobID int64, args []byte, claimed *attempt.Outcome, asked time.Time)
	Release()
}

// Dispatch tells the write path of this instance's workers.
func (s *Store) Dispatch(d Dispatcher) { s.dispatcher.Store(&d) }

type dueRow struct {
	tenant *Tenant
	row    *workingRow
}

type job struct {
	args    river.JobArgs
	queue   string
	id      int64
	encoded []byte
	slot    Slot // set for a job that is born running
	claimed *attempt.Outcome
}

// Enqueue adds a River job to the transaction.
func (tx *Tx) Enqueue(args river.JobArgs, queue string) {
	tx.effects.jobs = append(tx.effects.jobs, job{args: args, queue: queue})
}

// insertJobsSQL is River's own insert, in a form that shares a round trip with the commit.
// Each job gets one try, because every kind has a sweep that repeats it from its own row.
const insertJobsSQL = `INSERT INTO river_job (kind, args, queue, max_attempts, state, attempt, attempted_at)
	SELECT kind, args, queue, 1, CASE WHEN running THEN 'running' ELSE 'available' END::river_job_state,
		running::int4, CASE WHEN running THEN now() END
	FROM (SELECT unnest($1::text[]) kind, unnest($2::jsonb[]) args, unnest($3::text[]) queue, unnest($4::bool[]) running) j
	RETURNING id`

func (tx *Tx) queueJobs() error {
	e := &tx.effects
	for _, due := range e.due {
		if !due.row.jobAt.IsZero() { // else a later op of this transaction has overtaken the step
			e.jobs = append(e.jobs, tx.stepJob(due.tenant, due.row))
		}
	}
	n := len(e.jobs)
	if n == 0 {
		return nil
	}
	kinds, args, queues, running := make([]string, n), make([][]byte, n), make([]string, n), make([]bool, n)
	for i := range e.jobs {
		j := &e.jobs[i]
		var err error
		if j.encoded, err = json.Marshal(j.args); err != nil {
			return err
		}
		kinds[i], args[i], queues[i], running[i] = j.args.Kind(), j.encoded, j.queue, j.slot != nil
	}
	tx.unsent.Queue(insertJobsSQL, kinds, args, queues, running).Query(func(rows pgx.Rows) error {
		for i := 0; rows.Next(); i++ {
			if err := rows.Scan(&e.jobs[i].id); err != nil {
				return err
			}
		}
		return rows.Err()
	})
	return nil
}

// stepJob makes the job for a due step. Where a worker here can call at once, the step is claimed
// in this same commit and the job is born running, which saves a fetch and a commit.
func (tx *Tx) stepJob(t *Tenant, row *workingRow) job {
	j := job{args: jobs.Step{Attempt: row.ID}, queue: row.jobQueue}
	d := tx.store.dispatcher.Load()
	// A transaction of its own may be long, and would spend the lease.
	if d == nil || tx.tenant != nil || tx.header.isPaused(t.ID, row.Provider) {
		return j
	}
	slot := (*d).Reserve(j.queue)
	if slot == nil {
		return j
	}
	claimed, err := attempt.Apply(row.Attempt, slot.Claim(), tx.world(t, &row.Terms, row.referenceKey))
	if err != nil || claimed.Call.Step == attempt.NoStep {
		slot.Release()
		return j
	}
	tx.take(t, row, &claimed)
	j.queue, j.slot, j.claimed = jobs.DirectQueue, slot, &claimed
	return j
}

func (tx *Tx) dispatch() {
	d := tx.store.dispatcher.Load()
	if d == nil {
		return
	}
	var queues []string
	for _, j := range tx.effects.jobs {
		if j.slot != nil {
			j.slot.Start(j.id, j.encoded, j.claimed, tx.began)
		}
		if !slices.Contains(queues, j.queue) {
			queues = append(queues, j.queue)
		}
	}
	for _, queue := range queues {
		(*d).Wake(queue)
	}
}
