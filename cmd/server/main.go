// Command payonce executes each payment at most once, and tells the truth about the outcome.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"
)

var version = "dev" // set by the build

type cli struct {
	Dev       devCmd       `cmd:"" help:"Try payonce: an embedded PostgreSQL, a sandbox provider and ready-made tokens."`
	Serve     serveCmd     `cmd:"" help:"Run the API and the workers. Migrates the database first."`
	Sandbox   sandboxCmd   `cmd:"" help:"Run a provider that misbehaves on request, to test against."`
	Token     tokenCmd     `cmd:"" help:"Create, list and revoke API tokens."`
	Reconcile reconcileCmd `cmd:"" help:"Upload a provider's report to a running server, and print what it found."`
	Migrate   migrateCmd   `cmd:"" help:"Bring the database's schema up to date."`
	Recover   recoverCmd   `cmd:"" help:"Declare that the database was restored and may have forgotten sends."`
	Doctor    doctorCmd    `cmd:"" help:"Check the database and the config, and measure each provider from recorded sends."`
	Config    configCmd    `cmd:"" help:"Work with the config file."`
	Version   versionCmd   `cmd:"" help:"Print the version."`

	LogLevel  slog.Level `default:"info" help:"debug, info, warn or error."`
	LogFormat string     `default:"json" enum:"json,text" help:"json or text."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a graceful stop. A second then ends the process.
	context.AfterFunc(ctx, stop)

	if os.Getenv("GOGC") == "" {
		paceCollector()
	}

	var args cli
	command := kong.Parse(&args,
		kong.Name("payonce"),
		kong.Description("Executes each payment at most once, and tells the truth about the outcome."),
		kong.DefaultEnvars("PAYONCE"),
		kong.ShortUsageOnError(),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	options := &slog.HandlerOptions{Level: args.LogLevel}
	if args.LogFormat == "text" {
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
	} else {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, options)))
	}
	command.FatalIfErrorf(command.Run())
}

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("payonce %s (%s %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
