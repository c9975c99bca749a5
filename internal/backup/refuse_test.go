package backup_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
)

// seal gives a file's contents the checksum that a backup ends with.
func seal(contents []byte) []byte {
	return fmt.Appendf(slices.Clip(contents), "\nsha256 %x\n", sha256.Sum256(contents))
}

func unseal(file []byte) []byte { return slices.Clone(file[:len(file)-len(seal(nil))]) }

func flip(file []byte, at int) []byte {
	file = slices.Clone(file)
	file[at] ^= 1
	return file
}

func TestABadFileIsRefusedBeforeAnythingIsTouched(t *testing.T) {
	file := take(t, filled(t, 20))
	tests := []struct {
		name string
		file []byte
		want error
	}{
		{"empty", nil, backup.ErrNotBackup},
		{"a web page", []byte("<html>Bad Gateway</html>\n"), backup.ErrNotBackup},
		{"only the first line", []byte("paystate backup 1\n"), backup.ErrDamaged},
		{"half", file[:len(file)/2], backup.ErrDamaged},
		{"all but a byte", file[:len(file)-1], backup.ErrDamaged},
		{"a byte too many", append(slices.Clip(file), '\n'), backup.ErrDamaged},
		{"one bit", flip(file, len(file)/2), backup.ErrDamaged},
		{"one bit of the format", flip(file, len("paystate backup ")), backup.ErrDamaged},
		{"copied as text", bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")), backup.ErrDamaged},
		{"damaged before its checksum was taken", seal(flip(unseal(file), len(file)*3/4)), backup.ErrDamaged},
		{"without the log", seal(bytes.ReplaceAll(unseal(file), []byte("EVENTS/"), []byte("OTHERS/"))), backup.ErrDamaged},
		{"a later format", seal(bytes.Replace(unseal(file), []byte("backup 1"), []byte("backup 2"), 1)), backup.ErrNewer},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			cfg := brokertest.Config(t)
			cfg.DataDir = filepath.Join(cfg.DataDir, "new")
			if err := backup.Restore(t.Context(), cfg, save(t, tt.file), zerolog.Nop()); !errors.Is(err, tt.want) {
				t.Errorf("error = %v, want %v", err, tt.want)
			}
			if _, err := os.Stat(cfg.DataDir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the data directory was created (%v)", err)
			}
		})
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(unseal(take(f, filled(f, 1))))
	f.Fuzz(func(t *testing.T, contents []byte) {
		summary, err := backup.Verify(save(t, seal(contents)))
		refused := errors.Is(err, backup.ErrNotBackup) || errors.Is(err, backup.ErrNewer) || errors.Is(err, backup.ErrDamaged)
		if !refused && (err != nil || summary.LogID == "") {
			t.Errorf("got %+v, %v; want a log or a refusal", summary, err)
		}
	})
}

func TestRestoreReplacesNothing(t *testing.T) {
	path := save(t, take(t, filled(t, 3)))
	create := func(name string) func(*testing.T, *config.Config) {
		return func(t *testing.T, cfg *config.Config) { check(t, datadir.WriteOnce(cfg.DataDir, name, "mine")) }
	}
	tests := []struct {
		name  string
		given func(*testing.T, *config.Config)
		want  error
	}{
		{"a running server", func(t *testing.T, cfg *config.Config) { brokertest.Serve(t, cfg) }, datadir.ErrInUse},
		{"a running projector", func(t *testing.T, cfg *config.Config) {
			unlock, err := datadir.Lock(cfg.DataDir, datadir.Projector)
			check(t, err)
			t.Cleanup(unlock)
		}, datadir.ErrInUse},
		{"a stopped server", func(t *testing.T, cfg *config.Config) { brokertest.Serve(t, cfg).Close() }, backup.ErrNotEmpty},
		{"a database", create("state.db"), backup.ErrNotEmpty},
		{"somebody's file", create("notes.txt"), backup.ErrNotEmpty},
		{"only a token", create(config.AdminTokenFile), nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			cfg := brokertest.Config(t)
			tt.given(t, cfg)
			if err := backup.Restore(t.Context(), cfg, path, zerolog.Nop()); !errors.Is(err, tt.want) {
				t.Errorf("error = %v, want %v", err, tt.want)
			}
		})
	}
}

// at returns a logger that calls do when the restore comes to a stream.
func at(stream string, do func()) zerolog.Logger {
	return zerolog.New(writerFunc(func(line []byte) {
		if bytes.Contains(line, []byte(stream)) {
			do()
		}
	}))
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestAnInterruptedRestoreLeavesNoStoreAndCanBeRepeated(t *testing.T) {
	path, cfg := save(t, take(t, filled(t, 3))), brokertest.Config(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := backup.Restore(ctx, cfg, path, at(broker.StateStream, interrupt)); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, want %v", err, context.Canceled)
	}
	if left, _ := filepath.Glob(filepath.Join(cfg.DataDir, broker.StoreDir+"*")); len(left) > 0 {
		t.Errorf("left %v", left)
	}

	// What a crash leaves.
	check(t, datadir.WriteOnce(filepath.Join(cfg.DataDir, "nats.restoring", "jetstream"), "half", "written"))
	check(t, backup.Restore(t.Context(), cfg, path, zerolog.Nop()))
	brokertest.Serve(t, cfg)
	if last, err := brokertest.Connect(t, cfg).Log.LastSeq(t.Context()); last != 3 {
		t.Errorf("the log ends at %d (%v), want 3", last, err)
	}
}
