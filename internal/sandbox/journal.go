package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/go-json-experiment/json"
)

// openJournal restores the ledger from a file with one line of JSON for each change.
func (s *Sandbox) openJournal() error {
	file, err := os.OpenFile(s.opts.Journal, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("open the sandbox's journal: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.replay(file); err != nil {
		return errors.Join(fmt.Errorf("read the sandbox's journal %s: %w", s.opts.Journal, err), file.Close())
	}
	s.journal = file
	for _, e := range s.order {
		s.totals.Charges += e.Charges
		s.totals.Sends += e.Sends
		s.totals.Lookups += e.Lookups
		s.totals.Fences += e.Fences
		s.schedule(e)
	}
	return nil
}

func (s *Sandbox) replay(file *os.File) error {
	lines := bufio.NewReaderSize(file, 64<<10)
	var size int64
	for n := 1; ; n++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) && (n > 1 || len(line) == 0) {
			// A last line with no end was cut short by a crash, before its call was answered.
			return file.Truncate(size)
		}
		var stored entry
		if err != nil || json.Unmarshal(line, &stored) != nil || stored.Key == "" {
			return fmt.Errorf("line %d is not a ledger entry", n)
		}
		e := s.entryFor(stored.Key, stored.Kind)
		if e == nil {
			return fmt.Errorf("line %d: more than %d keys", n, maxEntries)
		}
		e.Entry, e.Method, e.Silent = stored.Entry, stored.Method, stored.Silent
		if e.ID != "" {
			s.index(e)
		}
		size += int64(len(line))
	}
}

// writeJournal outlasts the process but not a power cut, which is enough for play money. The caller holds s.mu.
func (s *Sandbox) writeJournal(e *entry) {
	if s.journal == nil {
		return
	}
	line, err := json.Marshal(e)
	if err == nil {
		_, err = s.journal.Write(append(line, '\n'))
	}
	if err != nil {
		slog.Error("sandbox: write the journal", "key", e.Key, "error", err)
	}
}
