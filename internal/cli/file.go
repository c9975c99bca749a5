package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/paystate/paystate/internal/datadir"
)

// open opens a file that the user named, where "-" is standard input.
func (e *env) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return interruptible(e.ctx, io.NopCloser(e.stdin)), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; name a file in it", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file that this user can read, or - for standard input", err)
	}
	return interruptible(e.ctx, f), nil
}

// interruptible lets Ctrl-C end a read that waits for a terminal or a pipe.
func interruptible(ctx context.Context, file io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, file)
		stop()
		w.CloseWithError(errors.Join(err, file.Close()))
	}()
	return r
}

// writeWhole gives path what write produces, with mode 0600, or leaves it as it was.
func writeWhole(path string, write func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a directory or a device; name a file", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return fmt.Errorf("write %s: %w; name a file in a directory that exists, and that this user can write to", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }() // gone already if all went well
	if err := write(draft); err != nil {
		_ = draft.Close()
		return err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("write %s: %w; check the disk's free space", path, err)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return datadir.Sync(filepath.Dir(path))
}
