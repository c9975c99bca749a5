// Package datadir guards the data directory: who may read it, which process
// may use it, and the small files that are written into it once.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Role is a job that one process at a time may do in a data directory.
type Role string

// The roles.
const (
	Ingest    Role = "ingest"
	Projector Role = "projector"
)

// ErrInUse means that another process has the role.
var ErrInUse = errors.New("data directory is in use")

// Create makes dir, if it is missing, for its owner alone.
func Create(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("data_dir: %w; name a directory that this user can write to", err)
	}
	return nil
}

// Lock claims dir for a role until unlock is called or the process ends.
func Lock(dir string, role Role) (unlock func(), err error) {
	if err := Create(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, string(role)+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock data_dir: %w; name a directory on a local disk that this user can write to", err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: another process runs the %s role on %s; stop it, or give this one its own data_dir", ErrInUse, role, dir)
	}
	return func() { _ = lock.Unlock() }, nil // the lock ends with the process anyway
}

// WriteOnce durably gives dir a file with this text, unless it has one of that
// name. No reader, and no crash, ever sees the file half written.
func WriteOnce(dir, name, text string) error {
	if err := Create(dir); err != nil {
		return err
	}
	if err := writeOnce(dir, name, text); err != nil {
		return fmt.Errorf("write %s in data_dir: %w; check its free space and permissions", name, err)
	}
	return nil
}

func writeOnce(dir, name, text string) error {
	draft, err := os.CreateTemp(dir, "."+name+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link leaves the file of a process that came first.
	if err := os.Link(draft.Name(), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(dir)
}

// Sync makes the names in dir durable.
func Sync(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
