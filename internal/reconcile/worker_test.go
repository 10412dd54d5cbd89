package reconcile

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (b *books) jobs() int {
	return len(b.texts("SELECT kind FROM river_job WHERE queue = $1", Queue))
}

func TestTheSameBytesAgainAreAReplay(t *testing.T) {
	b := newBooks(t, "bank")
	rows := b.everyKind()
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, _, err := b.Upload(t.Context(), b.tenant, Upload{Provider: "bank", Actor: "first", Body: strings.NewReader(b.csv(rows...))})
			return err
		})
	}
	require.NoError(t, group.Wait())
	first := b.reconcile(rows...)
	before := b.state()

	again, replayed, err := b.Upload(t.Context(), b.tenant, Upload{Provider: "bank", Actor: "second", Body: strings.NewReader(b.csv(rows...))})
	require.NoError(t, err)
	require.True(t, replayed)
	require.Equal(t, first, again)
	require.Equal(t, first, b.finish(first.ID))
	require.Equal(t, before, b.state())
	require.Equal(t, 1, b.jobs())
	require.Equal(t, []string{"first report_uploaded " + first.ID}, b.texts("SELECT concat_ws(' ', actor, action, subject) FROM audit"))
	require.Empty(t, b.texts("SELECT upload::text FROM report_chunks"))
}

func TestARunInterruptedAtEveryStepEndsTheSame(t *testing.T) {
	b := newBooks(t, "bank")
	b.batchRows = 2
	id := b.upload(Options{}, b.everyKind()...).ID
	// Each lease may commit one step; the next is applied to the attempts, then fails.
	b.exec(`CREATE TABLE steps (run integer PRIMARY KEY);
		CREATE FUNCTION step() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO steps VALUES (NEW.run); RETURN NEW; END $$;
		CREATE TRIGGER step BEFORE UPDATE OF checkpoint ON reconciliations FOR EACH ROW EXECUTE FUNCTION step()`)
	runs := 1
	for ; b.work(t.Context(), b.tenant, id) != nil; runs++ {
		require.Less(t, runs, 20)
	}
	require.Equal(t, 11, runs)
	b.requireEveryKind(b.finish(id))
}

func TestAWorkerThatLostItsLeaseCanWriteNothing(t *testing.T) {
	b := newBooks(t, "bank")
	id := b.upload(Options{}, b.everyKind()...).ID
	frozen, err := b.claim(t.Context(), b.tenant, id)
	require.NoError(t, err)
	require.Equal(t, Running, b.finish(id).Status, "a second job leaves a leased reconciliation alone")

	b.exec("UPDATE reconciliations SET job_at = now() - interval '1 hour'")
	require.NoError(t, b.Sweep(t.Context()))
	require.Equal(t, 1, b.jobs())
	b.exec("UPDATE reconciliations SET lease_until = now()")
	require.NoError(t, b.Sweep(t.Context()))
	require.NoError(t, b.Sweep(t.Context()))
	require.Equal(t, 2, b.jobs())

	successor, err := b.claim(t.Context(), b.tenant, id)
	require.NoError(t, err)
	require.ErrorIs(t, frozen.reconcile(t.Context()), errLeaseLost)
	require.NoError(t, successor.reconcile(t.Context()))
	require.NoError(t, successor.end(t.Context(), Done, ""))
	b.requireEveryKind(b.finish(id))
}

func TestRiverWorksAReportWhoseJobWasLost(t *testing.T) {
	b := newBooks(t, "bank")
	payment := b.unknown("a")
	b.upload(Options{}, httpHeader, "{a},ref_a,succeeded,10.42,EUR")
	b.exec("DELETE FROM river_job; UPDATE reconciliations SET job_at = now() - interval '1 minute'")
	require.NoError(t, b.Sweep(t.Context()))

	workers := river.NewWorkers()
	b.Register(workers)
	client, err := river.NewClient(riverpgxv5.New(b.store.Pool), &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{Queue: {MaxWorkers: 1}}, TestOnly: true,
	})
	require.NoError(t, err)
	completed, unsubscribe := client.Subscribe(river.EventKindJobCompleted)
	defer unsubscribe()
	require.NoError(t, client.Start(t.Context()))
	defer func() { require.NoError(t, client.Stop(context.WithoutCancel(t.Context()))) }()
	select {
	case <-completed:
	case <-time.After(time.Minute):
		t.Fatal("no job completed")
	}
	require.Equal(t, attempt.Succeeded, b.get(payment).Status)
}

func TestAReconciliationThatKeepsStallingFailsAndCanBeUploadedAgain(t *testing.T) {
	b := newBooks(t, "bank")
	rows := []string{httpHeader, "x,y,succeeded,1.00,EUR"}
	id := b.upload(Options{}, rows...).ID
	b.exec("DELETE FROM report_chunks")
	for range maxStalls {
		require.Error(t, b.work(t.Context(), b.tenant, id))
	}
	require.Equal(t, Failed, b.finish(id).Status)
	require.Equal(t, id, b.reconcile(rows...).ID)
}

func TestAFileOfSeveralChunksIsReadWhole(t *testing.T) {
	b := newBooks(t, "bank")
	b.unknown("last")
	filler := strings.Repeat("x,y,succeeded,1.00,EUR,,,"+strings.Repeat("n", 1000)+"\n", 2500)
	r := b.reconcile(httpHeader+",note", filler+"{last},ref_last,succeeded,10.42,EUR")
	require.Greater(t, r.SizeBytes, int64(2*chunkBytes))
	require.Equal(t, map[Class]int{ProviderOnly: 2500, Matched: 1}, r.Counts)
}

func TestARefusedUploadLeavesNothing(t *testing.T) {
	b := newBooks(t, "bank")
	b.maxBytes = 2 * chunkBytes
	large := func(n int) io.Reader { return strings.NewReader(strings.Repeat("x", n)) }
	for want, u := range map[string]Upload{
		"provider: ":  {Provider: "nobody", Body: large(1)},
		"file_name: ": {Provider: "bank", FileName: "a\x00", Body: large(1)},
		"to: ":        {Provider: "bank", Options: Options{From: time.Now()}, Body: large(1)},
		"is empty":    {Provider: "bank", Body: large(0)},
		"at most":     {Provider: "bank", Body: large(2*chunkBytes + 1)},
		"broke off":   {Provider: "bank", Body: io.MultiReader(large(chunkBytes+5), iotest.ErrReader(io.ErrUnexpectedEOF))},
	} {
		_, _, err := b.Upload(t.Context(), b.tenant, u)
		require.ErrorContains(t, err, want)
	}
	require.Empty(t, b.texts("SELECT upload::text FROM report_chunks UNION ALL SELECT id FROM reconciliations"))
}

func TestSweepRemovesOnlyAbandonedChunks(t *testing.T) {
	b := newBooks(t, "bank")
	id := b.upload(Options{}, httpHeader).ID
	b.exec(`INSERT INTO report_chunks VALUES (1, gen_random_uuid(), 7, now(), 'x');
		UPDATE report_chunks SET stored_at = now() - interval '1 day';
		INSERT INTO report_chunks VALUES (1, gen_random_uuid(), 8, now(), 'x')`)
	require.NoError(t, b.Sweep(t.Context()))
	require.Equal(t, []string{"0", "8"}, b.texts("SELECT n::text FROM report_chunks ORDER BY n"))
	require.Equal(t, Done, b.finish(id).Status)
}

func TestListsArePagedAndKeptToTheTenant(t *testing.T) {
	b := newBooks(t, "bank")
	older, newer := b.reconcile(httpHeader), b.reconcile(httpHeader, "x,y,fee,1,EUR")
	page, err := b.List(t.Context(), b.tenant, "", 1)
	require.NoError(t, err)
	require.Equal(t, []Reconciliation{newer}, page.Items)
	page, err = b.List(t.Context(), b.tenant, page.Next, 1)
	require.NoError(t, err)
	require.Equal(t, store.Page[Reconciliation]{Items: []Reconciliation{older}}, page)

	other, _ := b.store.Tenant("other")
	page, err = b.List(t.Context(), other, "", 0)
	require.NoError(t, err)
	require.Empty(t, page.Items)
	_, err = b.Findings(t.Context(), other, newer.ID, "", "", 0)
	require.ErrorIs(t, err, store.ErrNotFound)
	_, err = b.Get(t.Context(), b.tenant, "\x00")
	require.ErrorIs(t, err, store.ErrNotFound)
	for _, cursor := range []string{"-1", "zzzzzzz", "1"} {
		_, err = b.Findings(t.Context(), b.tenant, newer.ID, Fee, cursor, 0)
		require.ErrorIs(t, err, store.ErrBadCursor)
	}
	_, err = b.Findings(t.Context(), b.tenant, newer.ID, "all", "", 0)
	require.ErrorContains(t, err, "class: ")
}

func TestAPeriodsLastDayIsIncludedInItsZone(t *testing.T) {
	o, err := ParseOptions("2026-03-01", "2026-03-31", "", "", "Europe/Berlin")
	require.NoError(t, err)
	require.Equal(t, "2026-02-28T23:00:00Z 2026-03-31T22:00:00Z", o.From.Format(time.RFC3339)+" "+o.To.Format(time.RFC3339))
	for field, in := range map[string][5]string{
		"from": {"March", "2026-03-31"}, "to": {"2026-03-02", "2026-03-01"},
		"decimal": {2: "dot"}, "date_order": {3: "ymd"}, "time_zone": {4: "Local"},
	} {
		_, err := ParseOptions(in[0], in[1], in[2], in[3], in[4])
		var invalid *InputError
		require.ErrorAs(t, err, &invalid)
		require.Equal(t, field, invalid.Field)
	}
}
