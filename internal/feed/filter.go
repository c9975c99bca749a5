package feed

import (
	"fmt"
	"slices"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// Filter selects the changes that match a value of each list. An empty list
// matches everything.
type Filter struct {
	Kinds   []fact.Kind
	Sources []string
	// Statuses are those that the resource has after the change.
	Statuses []string
	Causes   []changes.Cause
}

// ParseFilter reads a filter as users write it, and refuses a kind, status or
// cause that could never match.
func ParseFilter(kinds, sources, statuses, causes []string) (Filter, error) {
	f := Filter{Sources: sources, Statuses: statuses}
	for _, name := range kinds {
		kind, err := fact.ParseKind(name)
		if err != nil {
			return Filter{}, err
		}
		f.Kinds = append(f.Kinds, kind)
	}

	var possible []fact.Status
	for _, kind := range fact.Kinds {
		if allows(f.Kinds, kind) {
			possible = append(possible, resource.Statuses(kind)...)
		}
	}
	slices.Sort(possible)
	possible = slices.Compact(possible)
	for _, status := range statuses {
		if !slices.Contains(possible, fact.Status(status)) {
			return Filter{}, fmt.Errorf("unknown status %q; use one of %v", status, possible)
		}
	}

	for _, name := range causes {
		cause := changes.Cause(name)
		if !slices.Contains(changes.Causes(), cause) {
			return Filter{}, fmt.Errorf("unknown cause %q; use one of %v", name, changes.Causes())
		}
		f.Causes = append(f.Causes, cause)
	}
	return f, nil
}

// Match reports whether the filter selects c.
func (f Filter) Match(c changes.Change) bool {
	return allows(f.Kinds, c.Kind) && allows(f.Sources, c.Source) && allows(f.Causes, c.Cause) &&
		(len(f.Statuses) == 0 || slices.Contains(f.Statuses, c.Status()))
}

func allows[T comparable](list []T, v T) bool {
	return len(list) == 0 || slices.Contains(list, v)
}
