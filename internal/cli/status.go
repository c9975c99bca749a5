package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) status() *cobra.Command {
	return e.command("status", "Say how the installation is doing", func([]string) error {
		return ask(e, wire.GetStatus, wire.None{}, func(s wire.Status) {
			e.out.Table(overview(s))
			e.out.Blank()
			if e.out.Table(sourceTable(s.Sources)); len(s.Sources) == 0 {
				e.out.Linef("There are no sources. Add one to %s, and send the server SIGHUP.", e.configPath)
			}
			for _, source := range s.Sources {
				if source.KeyRefused {
					e.out.Linef("\nThe API of %s refuses the key, so nothing is reconciled. Correct its api_key or hook_secret, and send the server SIGHUP.", source.Name)
				}
			}
			for _, p := range s.FailingPush {
				e.out.Linef("\nPush endpoint %s has not taken %s: %s. See them: paystate push failures", p.Endpoint, term.Count(p.Changes, "change"), p.Error)
			}
			for _, r := range s.Rejected {
				e.out.Linef("\nRejected deliveries to %s: %s kept, %s evicted. See why: paystate rejected list", r.Source, r.Kept, r.Evicted)
			}
		})
	})
}

func overview(s wire.Status) *term.Table {
	table := term.NewTable()
	if s.Unavailable != "" {
		table.Row("unavailable", s.Unavailable)
	}
	if s.Problem != "" {
		table.Row("problem", s.Problem)
	}
	table.Row("log", fmt.Sprintf("at record %d (id %s)", s.LogSeq, s.LogID))
	if s.LagEvents == 0 {
		table.Row("projector", "caught up")
	} else {
		table.Row("projector", fmt.Sprintf("at record %d, behind by %s and %.1f s", s.ProjectedSeq, term.Count(s.LagEvents, "record"), s.LagSeconds))
	}
	if r := s.Rebuild; r != nil {
		table.Row("rebuild", fmt.Sprintf("%s, %d of %d", r.Phase, r.Done, r.Total))
	}
	disk := fmt.Sprintf("log %s, state %s, free %s", humanize.IBytes(s.Disk.LogBytes), humanize.IBytes(s.Disk.StateBytes), humanize.IBytes(s.Disk.FreeBytes))
	if days := s.Disk.DaysLeft; days != nil {
		disk += ", enough for " + lasting(*days) + " at this week's rate"
	}
	return table.Row("resources", s.Resources).Row("disk", disk).Row("version", s.Version)
}

func lasting(days float64) string {
	if days > 3650 {
		return "over ten years"
	}
	return term.Count(int(days), "day")
}

func sourceTable(sources []wire.SourceStatus) *term.Table {
	table := term.NewTable("source", "provider", "mode", "applied", "duplicate", "ignored", "not applied", "last event", "secrets verified").
		Right("applied", "duplicate", "ignored", "not applied")
	for _, s := range sources {
		if s.Retired {
			s.Mode += ", retired"
		}
		verified := make([]string, len(s.Secrets))
		for i, secret := range s.Secrets {
			verified[i] = ago(secret.LastVerifiedAt)
		}
		n := s.Events
		table.Row(s.Name, s.Provider, s.Mode, n[fact.Applied], n[fact.Duplicate], n[fact.Ignored],
			n[fact.Unreadable]+n[fact.WrongMode]+n[fact.FutureTime], ago(s.LastEventAt), verified)
	}
	return table
}

func ago(t *fact.Time) string {
	if t == nil {
		return "never"
	}
	return humanize.RelTime(t.Std(), time.Now(), "ago", "ahead")
}
