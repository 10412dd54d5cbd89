package postgres

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const scratchPattern = "payonce-pg-*"

// scratch is a server's temporary directory. It is locked while in use, so that
// a later start can tell which ones were left by a killed process and remove them.
type scratch struct {
	path string
	lock *os.File
}

func newScratch() (*scratch, error) {
	parent := os.TempDir()
	if isRoot() && !reachable(parent) {
		parent = "/tmp"
	}
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, scratchPattern)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, passable); err != nil {
		return nil, err
	}
	return lockScratch(path)
}

func lockScratch(path string) (*scratch, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &scratch{path: path, lock: dir}, nil
}

func (s *scratch) remove() error {
	if s.lock == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(s.path), s.lock.Close())
	s.lock = nil
	return err
}

// removeAbandoned is tidying, so its failures do not stop a start.
func removeAbandoned(parent string) {
	paths, _ := filepath.Glob(filepath.Join(parent, scratchPattern))
	for _, path := range paths {
		// A new directory may not be locked yet.
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() || time.Since(info.ModTime()) < time.Minute || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		if abandoned, err := lockScratch(path); err == nil {
			_ = abandoned.remove()
		}
	}
}
