package datadir_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/paystate/paystate/internal/datadir"
)

func TestLockIsForOneProcessInEachRole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	lock := func(role datadir.Role, want error) func() {
		t.Helper()
		unlock, err := datadir.Lock(dir, role)
		if !errors.Is(err, want) {
			t.Fatalf("lock %s: %v, want %v", role, err, want)
		}
		return unlock
	}
	unlock := lock(datadir.Ingest, nil)
	lock(datadir.Ingest, datadir.ErrInUse)
	lock(datadir.Projector, nil)()
	unlock()
	lock(datadir.Ingest, nil)()
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("directory: %v, %v", info, err)
	}
}

func TestWritersAtOnceAgree(t *testing.T) {
	dir, seen := t.TempDir(), make([]string, 8)
	var writers sync.WaitGroup
	for i := range seen {
		writers.Go(func() {
			if err := datadir.WriteOnce(dir, "token", fmt.Sprint("writer ", i)); err != nil {
				t.Error(err)
			}
			text, _ := os.ReadFile(filepath.Join(dir, "token"))
			seen[i] = string(text)
		})
	}
	writers.Wait()
	for _, text := range seen {
		if text == "" || text != seen[0] {
			t.Fatalf("the writers read back %q", seen)
		}
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("files = %v, %v", files, err)
	}
}

func TestFileInPlaceOfTheDirectory(t *testing.T) {
	if err := datadir.Create(os.Args[0]); !strings.HasPrefix(fmt.Sprint(err), "data_dir: ") {
		t.Errorf("error = %v", err)
	}
}

func TestSpace(t *testing.T) {
	dir := t.TempDir()
	if free, total, err := datadir.Space(dir); err != nil || free == 0 || free > total {
		t.Errorf("%d free of %d: %v", free, total, err)
	}
	if _, _, err := datadir.Space(filepath.Join(dir, "absent")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("error = %v", err)
	}
}
