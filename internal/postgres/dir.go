package postgres

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// sharedDir holds root's clusters that cannot live where they were asked for.
const sharedDir = "/var/lib/payonce"

// passable lets the server's account walk through a directory without listing it.
const passable fs.FileMode = 0o711

func isRoot() bool { return os.Geteuid() == 0 }

// unprivileged is the account that runs the server for root, which PostgreSQL refuses.
func unprivileged() (embedded.User, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return embedded.User{}, fmt.Errorf("PostgreSQL cannot run as root: %w", err)
	}
	// macOS spells the ids of "nobody" as -2.
	uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
	return embedded.User{UID: uint32(uid), GID: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// openDir returns the path of the cluster kept in dir and its superuser's password.
func openDir(dir string) (data, password string, err error) {
	if err := os.MkdirAll(dir, passable); err != nil {
		return "", "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	if password, err = loadPassword(filepath.Join(dir, "password")); err != nil {
		return "", "", err
	}
	data, err = placeData(filepath.Join(dir, "data"))
	return data, password, err
}

func loadPassword(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text())
		err = os.WriteFile(path, text, 0o600)
	}
	return string(text), err
}

// placeData returns where the cluster named by path really is. Root's home is usually closed
// to the server's account, and opening it is not ours to do, so there path becomes a link.
func placeData(path string) (string, error) {
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		return target, nil
	}
	if !isRoot() || reachable(filepath.Dir(path)) {
		return path, nil
	}
	if err := errors.Join(os.MkdirAll(sharedDir, passable), os.Chmod(sharedDir, passable)); err != nil {
		return "", err
	}
	target := filepath.Join(sharedDir, rand.Text())
	if err := os.Symlink(target, path); err != nil {
		return "", fmt.Errorf(`the account "nobody" cannot reach %s: %w`, path, err)
	}
	return target, nil
}

// reachable reports whether any account can walk from the root down into dir.
func reachable(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	info, err := os.Stat(resolved)
	if err != nil || info.Mode().Perm()&0o001 == 0 {
		return false
	}
	parent := filepath.Dir(dir)
	return parent == dir || reachable(parent) && (resolved == dir || reachable(resolved))
}
