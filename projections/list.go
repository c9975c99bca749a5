package projections

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// The number of items on a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Filter picks resources of one kind. Zero fields pick all.
type Filter struct {
	Kind                          fact.Kind
	Source, CustomerID, Reference string
	Status                        fact.Status
	// Since is inclusive and Until is not. Both are on updated_at.
	Since, Until fact.Time
}

// Paging picks a page of a list.
type Paging struct {
	Limit  int
	Cursor string
	// OldestFirst lists by rising updated_at. A resource that changes during
	// the paging then comes again later, rather than being passed over.
	OldestFirst bool
}

// Page is a page of resources, as JSON. Next is empty on the last.
type Page struct {
	Items []json.RawMessage
	Next  string
}

// cursor is the last item of a page.
type cursor struct {
	// Of names the list, so that no other takes the cursor.
	Of     string    `json:"o"`
	At     int64     `json:"t"`
	ID     string    `json:"i"`
	Source string    `json:"s"`
	Kind   fact.Kind `json:"k,omitempty"`
}

func (c cursor) String() string {
	text, _ := json.Marshal(c) // strings and numbers only
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseCursor(text string, ours func(of string) bool) (c cursor, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(decoded, &c) != nil || !ours(c.Of) {
		return c, &InvalidError{"cursor", "not a cursor of this list; pass the next_cursor of its previous page, or none to start over"}
	}
	return c, nil
}

func limitOf(asked int) (int, error) {
	if asked < 0 || asked > MaxLimit {
		return 0, &InvalidError{"limit", fmt.Sprintf("must be from 1 to %d", MaxLimit)}
	}
	return cmp.Or(asked, DefaultLimit), nil
}

// sources returns the named source, or else all, with or without test sources.
func (s *Store) sources(name string, withTest bool) ([]string, error) {
	if !s.Ready() {
		return nil, ErrNotReady
	}
	settings := s.Meta().Settings
	if _, known := settings[name]; known {
		return []string{name}, nil
	}
	names := slices.Sorted(maps.Keys(settings))
	if name != "" {
		return nil, &InvalidError{"source", fmt.Sprintf("unknown source %q; use one of %s", name, strings.Join(names, ", "))}
	}
	return slices.DeleteFunc(names, func(n string) bool { return settings[n].Test && !withTest }), nil
}

// where returns the filter as a condition that an index serves. It spells out
// every source and status that it does not narrow, so that SQLite merges the
// ordered runs of one index and stops early in each.
func (s *Store) where(f Filter, withTest bool) (string, []any, error) {
	sources, err := s.sources(f.Source, withTest)
	if err != nil {
		return "", nil, err
	}
	statuses := resource.Statuses(f.Kind)
	switch {
	case f.Status == "":
		statuses = append([]fact.Status{""}, statuses...)
	case len(statuses) == 0:
		return "", nil, &InvalidError{"status", fmt.Sprintf("%s have no status", f.Kind)}
	case !slices.Contains(statuses, f.Status):
		valid := strings.ReplaceAll(strings.Trim(fmt.Sprint(statuses), "[]"), " ", ", ")
		return "", nil, &InvalidError{"status", fmt.Sprintf("unknown status %q; %s can be %s", f.Status, f.Kind, valid)}
	default:
		statuses = []fact.Status{f.Status}
	}
	condition := `kind = ? AND ~source IN (SELECT value FROM json_each(?)) AND ~status IN (SELECT value FROM json_each(?))
		AND ~updated_at >= ? AND ~updated_at < ?`
	args := []any{string(f.Kind), list(sources), list(statuses), int64(f.Since), int64(cmp.Or(f.Until, fact.EndOfTime+1))}
	unindexed := "" // a + before a column keeps SQLite from an index on it
	if f.Reference != "" {
		condition, args, unindexed = "+"+condition+` AND reference = ?`, append(args, f.Reference), "+"
	}
	if f.CustomerID != "" {
		condition, args, unindexed = condition+` AND customer_id = ?`, append(args, f.CustomerID), "+"
	}
	return strings.ReplaceAll(condition, "~", unindexed), args, nil
}

// List returns a page of resources, by default the most recently updated first.
func (s *Store) List(ctx context.Context, f Filter, p Paging) (Page, error) {
	limit, err := limitOf(p.Limit)
	if err != nil {
		return Page{}, err
	}
	last := cursor{Of: string(f.Kind) + "<"}
	order, beyond := "updated_at DESC, id DESC, source DESC", "<"
	if p.OldestFirst {
		last.Of, order, beyond = string(f.Kind)+">", "updated_at, id, source", ">"
	}
	condition, args, err := s.where(f, true)
	if err != nil {
		return Page{}, err
	}
	if p.Cursor != "" {
		from, err := parseCursor(p.Cursor, func(of string) bool { return of == last.Of })
		if err != nil {
			return Page{}, err
		}
		// The cursor replaces one bound on time as the start of the index's runs.
		condition = strings.Replace(condition, " updated_at "+beyond, " +updated_at "+beyond, 1) +
			` AND (updated_at, id) ` + beyond + `= (?, ?) AND (+updated_at, +id, +source) ` + beyond + ` (?, ?, ?)`
		args = append(args, from.At, from.ID, from.At, from.ID, from.Source)
	}
	page := Page{Items: make([]json.RawMessage, 0, limit)}
	var doc []byte
	// With a bare parameter as its limit, SQLite would plan the statement anew each time.
	query := `SELECT doc FROM resources WHERE n IN (SELECT n FROM resources WHERE ` + condition + ` ORDER BY ` + order + ` LIMIT ? + 0) ORDER BY ` + order
	err = s.each(ctx, query, append(args, limit+1), []any{&doc}, func() error {
		if len(page.Items) < limit {
			page.Items = append(page.Items, doc)
			return nil
		}
		var row fact.Row
		if err := json.Unmarshal(page.Items[limit-1], &row); err != nil {
			return errors.Join(errCorrupt, err)
		}
		last.At, last.ID, last.Source = int64(row.UpdatedAt), row.ID, row.Source
		page.Next = last.String()
		return nil
	})
	return page, err
}

// Export returns the resources of one instant as JSON Lines, in no set order.
// The caller closes it.
func (s *Store) Export(ctx context.Context, f Filter) (io.ReadCloser, error) {
	condition, args, err := s.where(f, true)
	if err != nil {
		return nil, err
	}
	return s.spool(func(w *bufio.Writer) error {
		var doc sql.RawBytes
		return s.eachOfMany(ctx, `SELECT doc FROM resources WHERE `+condition, args, []any{&doc}, func() error {
			_, _ = w.Write(doc) // the error sticks
			return w.WriteByte('\n')
		})
	})
}

// spool runs a long read at full speed into a file that has no name, because a
// read that waited for a slow client would keep the journal growing.
func (s *Store) spool(fill func(*bufio.Writer) error) (io.ReadCloser, error) {
	file, err := os.CreateTemp(filepath.Dir(s.path), "export-")
	if err != nil {
		return nil, err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	if err = os.Remove(file.Name()); err == nil {
		err = cmp.Or(fill(w), w.Flush())
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
