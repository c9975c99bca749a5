package cli

import (
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) backup() *cobra.Command {
	return e.command("backup FILE", "Copy the log and the feed into one file, while the server runs", func(args []string) error {
		path := args[0]
		if path == "-" {
			return usage("a backup is checked after it is written, so name a file")
		}
		c, err := e.connect()
		if err != nil {
			return err
		}
		var summary backup.Summary
		err = writeWhole(path, func(f *os.File) (err error) {
			meter := e.note.Meter()
			defer meter.Close()
			if _, err := client.Download(e.ctx, c, wire.Backup, wire.None{}, io.MultiWriter(f, &metered{meter: meter})); err != nil {
				return err
			}
			summary, err = backup.Verify(f.Name())
			return err
		})
		if err != nil {
			return err
		}
		answer(e, summary, func(s backup.Summary) {
			e.out.Linef("Wrote and checked %s (%s): %s.", path, humanize.IBytes(uint64(s.Bytes)), contents(s))
			e.out.Linef("It holds customers' personal data, and not your configuration or secrets. Keep it on another machine.")
		})
		return nil
	})
}

// metered shows how much has been written to it.
type metered struct {
	meter *term.Meter
	bytes uint64
}

func (m *metered) Write(p []byte) (int, error) {
	m.bytes += uint64(len(p))
	m.meter.Show("backing up: "+humanize.IBytes(m.bytes), 0, 0)
	return len(p), nil
}

func contents(s backup.Summary) string {
	return term.Count(s.Records, "record") + ", " + term.Count(s.Changes, "change") + " and " + term.Count(s.Rejected, "rejected delivery")
}

func (e *env) restore() *cobra.Command {
	return e.command("restore FILE", "Bring a backup into an empty data directory, with no server running", func(args []string) error {
		cfg, err := config.Parse(e.configPath)
		if err != nil {
			return err
		}
		if err := cfg.ResolveNATS(); err != nil {
			return err
		}
		summary, err := backup.Verify(args[0])
		if err != nil {
			return err
		}
		if err := backup.Restore(e.ctx, cfg, args[0], process.Logger().Level(zerolog.WarnLevel)); err != nil {
			return err
		}
		answer(e, summary, func(s backup.Summary) {
			e.out.Linef("Restored %s, as of %s.", contents(s), s.TakenAt)
			e.out.Linef("Next: `paystate serve` rebuilds the models. Then `paystate reconcile SOURCE --all` fetches what has")
			e.out.Linef("happened since, and any erasure since must be run again.")
		})
		return nil
	})
}
