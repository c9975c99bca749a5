package term

import (
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	redrawEvery = 100 * time.Millisecond
	clearLine   = "\r\x1b[K"
)

// Meter keeps a line of progress up to date on a terminal, and writes none
// anywhere else. It is safe for concurrent use.
type Meter struct {
	mu      sync.Mutex
	out     *Printer
	visible bool
	drawn   time.Time
}

// Meter returns a meter on p, which should be standard error. Until it is
// closed, write to p only through it.
func (p *Printer) Meter() *Meter { return &Meter{out: p, visible: IsTerminal(p.w)} }

// Show says how far a phase has got. total is zero when unknown.
func (m *Meter) Show(phase string, done, total uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.visible || time.Since(m.drawn) < redrawEvery {
		return
	}
	line := Safe(phase)
	if done > 0 {
		line += ": " + humanize.Comma(int64(done))
	}
	if done > 0 && total >= done {
		line += " of " + humanize.Comma(int64(total)) + " (" + Text(100*done/total) + "%)"
	}
	m.drawn = time.Now()
	m.out.write(clearLine + line)
}

// Linef writes a line that stays, as [Printer.Linef] does.
func (m *Meter) Linef(layout string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	m.out.Linef(layout, args...)
}

// Close takes the line of progress away.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	m.visible = false
}

func (m *Meter) clear() {
	if !m.drawn.IsZero() {
		m.out.write(clearLine)
		m.drawn = time.Time{}
	}
}
