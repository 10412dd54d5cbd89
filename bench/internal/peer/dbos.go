package peer

import (
	"context"
	"log/slog"
	"os"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"
)

// startDBOS runs each payment as a workflow of one step, named by the idempotency key. Workflows
// start at once in this process, which is faster than a DBOS queue, and need no table of their own.
func startDBOS(ctx context.Context, pool *pgxpool.Pool, bank *gateway) (acceptFunc, error) {
	app, err := dbos.NewContext(ctx, dbos.Config{
		AppName:      "payments",
		SystemDBPool: pool,
		Logger:       slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return nil, err
	}
	pay := func(workflow dbos.Context, p payment) (outcome, error) {
		return dbos.RunAsStep(workflow, func(ctx context.Context) (outcome, error) { return bank.charge(ctx, p) })
	}
	dbos.RegisterWorkflow(app, pay)
	if err := dbos.Launch(app); err != nil {
		return nil, err
	}
	return func(_ context.Context, p payment, wait bool) (string, error) {
		handle, err := dbos.RunWorkflow(app, pay, p, dbos.WithWorkflowID(p.Key))
		if err != nil || !wait {
			return "pending", err
		}
		result, err := handle.GetResult()
		return result.Status, err
	}, nil
}
