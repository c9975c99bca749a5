package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/wire"
)

// Format says what a file holds. The zero Format is webhook bodies, as JSON
// Lines or a JSON array.
type Format struct {
	// Kind is set for a CSV table, each row of which is a resource of that kind.
	Kind fact.Kind
	// AsOf dates the rows, in place of their updated_at column.
	AsOf time.Time
	// Zone is that of times written with no offset. Without it they are refused.
	Zone *time.Location
	// Columns names the file's column for a field, where the header does not.
	Columns map[string]string
}

// ParseFormat returns the format that a request names. Its errors are the caller's to mend.
func ParseFormat(q wire.ImportQuery) (f Format, err error) {
	if q.Kind == "" {
		if q.AsOf != "" || q.Zone != "" || len(q.Columns) > 0 {
			return f, errors.New("--as-of, --tz and --column are for a CSV table; say what its rows are with --kind")
		}
		return f, nil
	}
	if f.Kind, err = fact.ParseKind(q.Kind); err != nil {
		return f, err
	}
	if q.Zone != "" {
		if f.Zone, err = time.LoadLocation(q.Zone); err != nil || f.Zone == time.Local {
			return f, fmt.Errorf("--tz %q is not a time zone; name one like UTC or Europe/Berlin", q.Zone)
		}
	}
	if q.AsOf != "" {
		if f.AsOf, err = parseDate(q.AsOf, f.Zone); err != nil {
			return f, fmt.Errorf("--as-of %q %w", q.AsOf, err)
		}
	}
	f.Columns = make(map[string]string, len(q.Columns))
	known := readable(f.Kind)
	for _, choice := range q.Columns {
		field, column, ok := strings.Cut(choice, "=")
		if !ok || !slices.Contains(known, field) {
			return f, fmt.Errorf("--column %q is not FIELD=COLUMN; the fields of %s are %s", choice, f.Kind, strings.Join(known, ", "))
		}
		f.Columns[field] = column
	}
	return f, nil
}
