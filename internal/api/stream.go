package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/internal/wire"
)

const (
	// stallTimeout is how long a client may take or send nothing.
	stallTimeout = 2 * time.Minute
	// A job reports progress no more often than progressEvery, and repeats it
	// every heartbeat, so that no proxy takes it for dead.
	progressEvery = 100 * time.Millisecond
	heartbeat     = 10 * time.Second
)

// output is an answer whose status and headers wait for its first byte, so that
// an early failure can still be a problem document.
type output struct {
	w       http.ResponseWriter
	header  http.Header
	started bool
}

func (o *output) Write(b []byte) (int, error) {
	if !o.started {
		maps.Copy(o.w.Header(), o.header)
		o.w.Header().Set("X-Accel-Buffering", "no") // asks nginx to pass each write on
		o.started = true
	}
	control := http.NewResponseController(o.w)
	if err := control.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	n, err := o.w.Write(b)
	return n, errors.Join(err, control.Flush(), control.SetWriteDeadline(time.Time{}))
}

// file is where a download is written.
type file struct {
	*bufio.Writer
	header http.Header
}

// name says what the file is, before its first byte.
func (f file) name(name, mediaType string) {
	f.header.Set("Content-Type", mediaType)
	f.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// download serves a call that answers with a file.
func download[In any](s *server, d wire.Download[In], content map[string]*huma.Schema, write func(context.Context, In, file) error) {
	streamed(s, s.operation(d.Endpoint, content), func(w http.ResponseWriter, r *http.Request, in In) {
		out := &output{w: w, header: http.Header{}}
		f := file{bufio.NewWriterSize(out, 64<<10), out.header}
		err := write(r.Context(), in, f)
		if err == nil {
			err = f.Flush()
		}
		switch {
		case err == nil && !out.started: // an empty file has its headers too
			maps.Copy(w.Header(), out.header)
		case err != nil && !out.started:
			WriteProblem(w, s.problem(d.ID, err))
		case err != nil:
			s.Log.Warn().Err(err).Str("operation", d.ID).Msg("a download was cut off")
			panic(http.ErrAbortHandler) // with no last chunk, the client knows that the file is not whole
		}
	})
}

// reporter is a job's line to its caller. It is safe for concurrent use.
type reporter[Item, Result any] struct {
	// upload is the request's body, if the job reads it itself.
	upload io.Reader

	mu     sync.Mutex
	out    output
	latest wire.Progress
	sentAt time.Time
}

// progress may skip p if it follows closely on the last of its phase.
func (r *reporter[Item, Result]) progress(p wire.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	due := p.Phase != r.latest.Phase || time.Since(r.sentAt) >= progressEvery
	if r.latest = p; due {
		r.send(wire.Line[Item, Result]{Progress: &p})
	}
}

func (r *reporter[Item, Result]) item(item Item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send(wire.Line[Item, Result]{Item: &item})
}

func (r *reporter[Item, Result]) send(line wire.Line[Item, Result]) {
	r.sentAt = time.Now()
	_ = encode(&r.out, line) // a failed write ends the request's context, and so the job
}

func (r *reporter[Item, Result]) beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			r.mu.Lock()
			r.send(wire.Line[Item, Result]{Progress: &r.latest})
			r.mu.Unlock()
		}
	}
}

// job serves a long call that answers with JSON Lines.
func job[In, Item, Result any](s *server, j wire.Job[In, Item, Result], run func(context.Context, In, *reporter[Item, Result]) (Result, error)) {
	op := s.operation(j.Endpoint, map[string]*huma.Schema{linesType: s.schema(reflect.TypeFor[wire.Line[Item, Result]]())})
	streamed(s, op, func(w http.ResponseWriter, r *http.Request, in In) {
		control := http.NewResponseController(w)
		if err := control.EnableFullDuplex(); err != nil {
			WriteProblem(w, s.problem(j.ID, err))
			return
		}
		w.Header().Set("Connection", "close") // a job that fails leaves its upload half read
		report := &reporter[Item, Result]{
			upload: &upload{body: r.Body, control: control},
			out:    output{w: w, header: http.Header{"Content-Type": {linesType}}},
			latest: wire.Progress{Phase: "starting"},
		}
		beating, stop := context.WithCancel(r.Context())
		defer stop()
		var beats sync.WaitGroup
		beats.Go(func() { report.beat(beating) })
		result, err := run(r.Context(), in, report)
		stop()
		beats.Wait()
		switch {
		case err == nil:
			report.send(wire.Line[Item, Result]{Result: &result})
		case report.out.started:
			report.send(wire.Line[Item, Result]{Error: s.problem(j.ID, err)})
		default:
			WriteProblem(w, s.problem(j.ID, err))
		}
	})
}

// upload is a request's body, which may take any time as long as it keeps coming.
type upload struct {
	body    io.Reader
	control *http.ResponseController
}

func (u *upload) Read(b []byte) (int, error) {
	if err := u.control.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	// Left set, the deadline would end a request that has sent all it has.
	defer func() { _ = u.control.SetReadDeadline(time.Time{}) }() // the next read reports a closed connection
	return u.body.Read(b)
}
