package broker

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	superviseEvery = time.Second
	// probeBytes is the room that a restart needs to be of any use.
	probeBytes = 1 << 20
)

// supervise restarts the server once a disk that failed takes writes again,
// because a stream refuses every write after one has failed. Until then the
// server is left running, so that it can still be read.
func (s *Server) supervise(closing <-chan struct{}) {
	tick := time.NewTicker(superviseEvery)
	defer tick.Stop()
	reported := false
	for {
		select {
		case <-closing:
			return
		case <-tick.C:
		}
		if !s.stuck() {
			continue
		}
		err := s.probeDisk()
		if err == nil {
			s.shutdown()
			err = s.launch()
		}
		if err == nil {
			s.log.Info().Msg("the disk takes writes again; restarted the embedded NATS server")
		} else if !reported {
			s.log.Error().Err(err).Msg("cannot write to the log; free space in data_dir, and it resumes by itself")
		}
		reported = err != nil
	}
}

func (s *Server) stuck() bool {
	ns := s.current.Load()
	if !ns.Running() || !ns.JetStreamEnabled() {
		return true
	}
	return slices.ContainsFunc(ns.Healthz(&server.HealthzOptions{Details: true}).Errors, func(e server.HealthzError) bool {
		return strings.Contains(e.Error, "write error")
	})
}

func (s *Server) probeDisk() error {
	probe, err := os.Create(filepath.Join(s.cfg.DataDir, StoreDir, "probe"))
	if err != nil {
		return err
	}
	_, err = probe.Write(make([]byte, probeBytes))
	return errors.Join(err, probe.Sync(), probe.Close(), os.Remove(probe.Name()))
}
