package jobs

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

// DirectQueue holds the jobs that an instance inserted as already running on itself.
const DirectQueue = "direct"

// Hand gives River a committed Step of DirectQueue. Wake the queue afterwards.
func (d *Driver) Hand(id int64, args []byte) {
	now := time.Now()
	row := &rivertype.JobRow{
		ID: id, Kind: Step{}.Kind(), Queue: DirectQueue, EncodedArgs: args, State: rivertype.JobStateRunning,
		Attempt: 1, MaxAttempts: 1, Priority: 1, CreatedAt: now, ScheduledAt: now, AttemptedAt: &now,
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handed = append(d.handed, row)
}

// GetExecutor implements riverdriver.Driver.
func (d *Driver) GetExecutor() riverdriver.Executor { return executor{d.Driver.GetExecutor(), d} }

type executor struct {
	riverdriver.Executor
	driver *Driver
}

func (e executor) JobGetAvailable(ctx context.Context, params *riverdriver.JobGetAvailableParams) (*riverdriver.JobGetAvailableResult, error) {
	if params.Queue != DirectQueue {
		return e.Executor.JobGetAvailable(ctx, params)
	}
	d := e.driver
	d.mu.Lock()
	defer d.mu.Unlock()
	n := min(len(d.handed), params.MaxToLock)
	jobs := d.handed[:n:n]
	d.handed = d.handed[n:]
	return &riverdriver.JobGetAvailableResult{Jobs: jobs}, nil
}

// JobSetStateIfRunningMany deletes finished jobs where River would mark them and delete them
// later. No job has a second try, and the attempt's history is the record.
func (e executor) JobSetStateIfRunningMany(ctx context.Context, params *riverdriver.JobSetStateIfRunningManyParams) ([]*rivertype.JobRow, error) {
	// Planned each time, because the table swings between empty and large.
	_, err := e.driver.pool.Exec(ctx, `DELETE FROM river_job WHERE id = ANY ($1)`, pgx.QueryExecModeCacheDescribe, params.ID)
	return nil, err
}
