package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// minMajor is the oldest PostgreSQL that the service supports.
const minMajor = 15

// tools are the programs that the library runs.
var tools = []string{"postgres", "initdb", "pg_ctl", "psql", "createdb"}

// packagedDirs are where Debian, Red Hat, Homebrew and Postgres.app put servers, off the PATH.
var packagedDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql@*/bin",
	"/usr/local/opt/postgresql@*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var downloads = map[int]embedded.PostgresVersion{
	0: embedded.V17, 15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18,
}

var versionOutput = regexp.MustCompile(`\(PostgreSQL\) (\d+)\.`)

// Tool is the path of a client program, such as pg_dump, of the same version as a running server.
func (s *Server) Tool(name string) (string, error) {
	major, err := clusterMajor(s.running.Info().DataDir)
	if err != nil {
		return "", err
	}
	bin, _ := installed(major)
	if bin == "" {
		bin = filepath.Join(s.running.Info().BinariesDir, "bin")
	}
	return exec.LookPath(filepath.Join(bin, name))
}

// InstalledTool is the path of a client program of the newest installed server, or else on the PATH.
func InstalledTool(name string) (string, error) {
	bin, _ := installed(0)
	return exec.LookPath(filepath.Join(bin, name))
}

// pickBinaries finds programs that can open the cluster in data, if there is one yet.
func pickBinaries(data, scratch string) (embedded.PostgresVersion, embedded.BinaryProvider, error) {
	want, err := clusterMajor(data)
	if err != nil {
		return "", nil, err
	}
	if bin, major := installed(want); bin != "" {
		dir := filepath.Join(scratch, "installed")
		return embedded.PostgresVersion(fmt.Sprintf("%d.0", major)), embedded.LocalProvider(dir), writeShims(dir, bin)
	}
	version, ok := downloads[want]
	if !ok {
		return "", nil, fmt.Errorf("%s needs PostgreSQL %d, which is not installed", data, want)
	}
	return version, embedded.DownloadProvider{}, nil
}

// clusterMajor is the version that made the cluster in data, or zero if there is none.
func clusterMajor(data string) (int, error) {
	text, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// installed finds the server of the wanted major version, or the newest if that is zero.
func installed(want int) (bin string, major int) {
	var dirs []string
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	for _, pattern := range packagedDirs {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		dirs = append(dirs, matches...)
	}
	for _, dir := range dirs {
		if isRoot() && !reachable(dir) {
			continue
		}
		if found := serverMajor(dir); found >= minMajor && found > major && (want == 0 || found == want) {
			bin, major = dir, found
		}
	}
	return bin, major
}

// serverMajor is zero where bin holds only client programs.
func serverMajor(bin string) int {
	output, err := exec.Command(filepath.Join(bin, "postgres"), "--version").Output() //nolint:noctx // answers at once
	match := versionOutput.FindSubmatch(output)
	if err != nil || match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1])) // digits, by the pattern
	return major
}

// writeShims makes dir stand in for an installation. For root the library copies
// the installation whole, and that of /usr/bin/postgres is all of /usr.
func writeShims(dir, bin string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	// A child forked while a script is open for writing would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, name := range tools {
		quoted := strings.ReplaceAll(filepath.Join(bin, name), `'`, `'\''`)
		script := "#!/bin/sh\nexec '" + quoted + "' \"$@\"\n"
		if err := os.WriteFile(filepath.Join(dir, "bin", name), []byte(script), 0o755); err != nil {
			return err
		}
	}
	return nil
}
