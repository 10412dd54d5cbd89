package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"payonce/internal/api/wire"
	"payonce/internal/reconcile"
)

type reconcileCmd struct {
	File      string `arg:"" type:"existingfile" help:"The provider's report, as CSV."`
	URL       string `default:"http://127.0.0.1:8080" help:"The running server."`
	Token     string `required:"" help:"An operator's token."`
	Provider  string `required:"" help:"The provider's name in the config."`
	From      string `help:"First day that the file covers in full. With --to, a missing success opens a case."`
	To        string `help:"Last day that the file covers in full."`
	Decimal   string `help:"point or comma, where the file leaves it open."`
	DateOrder string `help:"dmy or mdy, where the file leaves it open."`
	TimeZone  string `help:"IANA zone of times that name none. Default: UTC."`
	JSON      bool   `help:"Print the result as JSON."`
}

const (
	reconcilePoll     = 200 * time.Millisecond
	reconcilePatience = time.Minute // for a server that is restarting
)

// Run fails if the report could not be reconciled. Findings are not failures.
func (c *reconcileCmd) Run(ctx context.Context) error {
	progress := io.Discard
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = os.Stderr
	}
	return c.run(ctx, os.Stdout, progress)
}

func (c *reconcileCmd) run(ctx context.Context, out, progress io.Writer) error {
	r, err := c.upload(ctx, progress)
	if err != nil {
		return err
	}
	if r, err = c.follow(ctx, r.ID, progress); err != nil {
		return err
	}
	if c.JSON {
		err = json.MarshalWrite(out, r, jsontext.Multiline(true), json.Deterministic(true))
	} else if r.Status == wire.ReconciliationStatusDone {
		err = printReconciliation(out, &r)
	}
	if err == nil && r.Status == wire.ReconciliationStatusFailed {
		return fmt.Errorf("%s: %s", c.File, printable(r.Error))
	}
	return err
}

func (c *reconcileCmd) upload(ctx context.Context, progress io.Writer) (r wire.Reconciliation, err error) {
	if _, err := reconcile.ParseOptions(c.From, c.To, c.Decimal, c.DateOrder, c.TimeZone); err != nil {
		return r, err
	}
	file, err := os.Open(c.File)
	if err != nil {
		return r, err
	}
	defer func() { _ = file.Close() }() // only read
	info, err := file.Stat()
	if err != nil {
		return r, err
	}
	if info.Size() > reconcile.MaxBytes {
		return r, reconcile.ErrTooLarge
	}
	query := url.Values{}
	for name, value := range map[string]string{
		"provider": c.Provider, "file_name": filepath.Base(c.File), "from": c.From, "to": c.To,
		"decimal": c.Decimal, "date_order": c.DateOrder, "time_zone": c.TimeZone,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	// One more than the size, as a pipe has none and a bar needs some.
	bar := reconcileBar(progress, "uploading", info.Size()+1, progressbar.OptionShowBytes(true))
	defer func() { _ = bar.Finish() }()
	body := progressbar.NewReader(file, bar)
	return c.call(ctx, http.MethodPost, "/reconciliations?"+query.Encode(), &body)
}

// follow ignores the bar's errors: a broken terminal is no reason to stop.
func (c *reconcileCmd) follow(ctx context.Context, id string, progress io.Writer) (wire.Reconciliation, error) {
	bar := reconcileBar(progress, string(reconcile.Checking), 1)
	defer func() { _ = bar.Finish() }()
	for heard := time.Now(); ; {
		pollCtx, cancel := context.WithTimeout(ctx, reconcilePatience)
		r, err := c.call(pollCtx, http.MethodGet, "/reconciliations/"+url.PathEscape(id), nil)
		cancel()
		switch {
		case err == nil && r.Status != wire.ReconciliationStatusRunning:
			return r, nil
		case err == nil:
			heard = time.Now()
			bar.Describe(r.Progress.Phase)
			bar.ChangeMax(r.Progress.RowsTotal + 1) // a full bar would vanish during the last phase
			_ = bar.Set(r.Progress.RowsDone)
		case ctx.Err() != nil || errors.Is(err, errRefused) || time.Since(heard) > reconcilePatience:
			return r, fmt.Errorf("%w; reconciliation %s goes on at the server, and the same command picks it up", err, id)
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconcilePoll):
		}
	}
}

func reconcileBar(w io.Writer, title string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(title),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))...)
}

var errRefused = errors.New("the server refused")

func (c *reconcileCmd) call(ctx context.Context, method, path string, body io.Reader) (r wire.Reconciliation, err error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, body)
	if err != nil {
		return r, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if body != nil {
		request.Header.Set("Content-Type", "text/csv")
		request.Header.Set("Expect", "100-continue") // a refusal then comes before the file is sent
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return r, err
	}
	defer func() { _ = response.Body.Close() }()
	reply := io.LimitReader(response.Body, 4<<20)
	if response.StatusCode/100 == 2 {
		if err := json.UnmarshalRead(reply, &r); err != nil || r.ID == "" {
			return r, fmt.Errorf("the reply from %s is not a reconciliation", c.URL)
		}
		return r, nil
	}
	var problem wire.Problem
	_ = json.UnmarshalRead(reply, &problem) // a proxy's error page leaves the status to speak
	err = errors.New(printable(strings.TrimSpace(response.Status + " " + problem.Detail)))
	if response.StatusCode < 500 && response.StatusCode != http.StatusTooManyRequests {
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return r, err
}
