package fact

import "cmp"

// State is the fold of a resource's facts so far. States are values: Next
// leaves its receiver as it was.
type State interface {
	// Next is the kind's Evolve.
	Next(Fact) State
	View() View
}

// View is a resource as users see it. Each kind's view embeds a [Row].
type View interface{ Common() *Row }

// Row holds the fields that every resource has.
type Row struct {
	Source         string            `json:"source"`
	Provider       string            `json:"provider"`
	ID             string            `json:"id"`
	Version        int               `json:"version" doc:"The number of distinct facts."`
	UpdatedAt      Time              `json:"updated_at" doc:"The provider's time of the newest fact."`
	Flags          []Flag            `json:"flags"`
	Status         *Status           `json:"status"`
	ProviderStatus *string           `json:"provider_status"`
	CustomerID     *string           `json:"customer_id"`
	Email          *string           `json:"email"`
	UserID         *string           `json:"user_id" doc:"The merchant's own user id, from metadata."`
	Reference      *string           `json:"reference" doc:"The merchant's own order number."`
	Metadata       map[string]string `json:"metadata"`

	Lines    []Line    `json:"-"`
	Concerns []Concern `json:"-"`
}

// Common implements [View].
func (r *Row) Common() *Row { return r }

// Core is the part of a state that every kind evolves alike.
type Core struct {
	Version            int
	FirstAt, UpdatedAt Time
	Status             Status
	ProviderStatus     string
	Final              bool
	Doubts             Doubts
	Party              Party
}

// Party says whose a resource is.
type Party struct {
	Customer, Reference *string
	Personal            Personal
}

// Take returns p after a later fact.
func (p Party) Take(h *Head) Party {
	Set(&p.Customer, h.Customer)
	Set(&p.Reference, h.Reference)
	Set(&p.Personal.Email, h.Personal.Email)
	if h.Personal.Metadata != nil {
		p.Personal.Metadata = h.Personal.Metadata
	}
	p.Personal.User = cmp.Or(h.Personal.User, p.Personal.User)
	p.Personal.Reference = cmp.Or(h.Personal.Reference, p.Personal.Reference)
	p.Personal.Product = cmp.Or(h.Personal.Product, p.Personal.Product)
	return p
}

// Products returns the provider's products, or else the one named in metadata.
func (p Party) Products(stated []string) []string {
	switch {
	case len(stated) > 0:
		return stated
	case p.Personal.Product != "":
		return []string{p.Personal.Product}
	}
	return nil
}

// Count returns c with one more fact, of which it takes neither the status nor the party.
func (c Core) Count(h *Head) Core {
	c.Version++
	c.FirstAt, c.UpdatedAt = Earliest(c.FirstAt, h.At), h.At
	if h.Snapshot && h.Status != "" {
		c.Doubts.ConflictingDuplicate = false // the provider has had the last word
	}
	c.Doubts.ConflictingDuplicate = c.Doubts.ConflictingDuplicate || h.Conflicts
	return c
}

// Absorb returns c with one more fact, of which it takes all but the status.
func (c Core) Absorb(h *Head) Core {
	c = c.Count(h)
	c.Party = c.Party.Take(h)
	return c
}

// Move returns c after the fact's status: the later fact wins, but a final
// status holds against all but a snapshot.
func (c Core) Move(h *Head) Core {
	if h.Status != "" && h.Status != c.Status && c.Final && !h.Snapshot {
		c.Doubts.Contradiction = true
		return c.Overrule(h)
	}
	if h.Status != "" || h.UnknownStatus {
		c.Doubts.UnknownStatus = h.UnknownStatus
	}
	if h.Status != "" {
		if h.Status != c.Status {
			c.Status, c.Final, c.ProviderStatus = h.Status, false, ""
		}
		c.Final = c.Final || h.Final
		c.Doubts.Contradiction = c.Doubts.Contradiction && !h.Snapshot
	}
	c.ProviderStatus = cmp.Or(h.ProviderStatus, c.ProviderStatus)
	return c
}

// Overrule returns c after a fact whose status does not hold. An unknown status
// is shown and flagged all the same, until the provider states a known one.
func (c Core) Overrule(h *Head) Core {
	if h.UnknownStatus || c.Doubts.UnknownStatus && h.ProviderStatus != "" {
		c.ProviderStatus, c.Doubts.UnknownStatus = h.ProviderStatus, h.UnknownStatus
	}
	return c
}

// Row returns the common fields of the view, with a concern for each flag.
func (c Core) Row() Row {
	row := Row{
		Version:        c.Version,
		UpdatedAt:      c.UpdatedAt,
		Flags:          c.Doubts.Flags(),
		Status:         OrNull(c.Status),
		ProviderStatus: OrNull(c.ProviderStatus),
		CustomerID:     c.Party.Customer,
		Email:          c.Party.Personal.Email,
		UserID:         OrNull(c.Party.Personal.User),
		Reference:      First(OrNull(c.Party.Personal.Reference), c.Party.Reference),
	}
	if len(c.Party.Personal.Metadata) > 0 {
		row.Metadata = c.Party.Personal.Metadata
	}
	for _, flag := range row.Flags {
		row.Concerns = append(row.Concerns, Concern{Trouble(flag), c.FirstAt})
	}
	return row
}

// Dated returns when something happened: the time that the fact states for
// it, or else the event's own. A snapshot's time dates nothing.
func (h *Head) Dated(stated Time) Time {
	if stated != 0 || h.Snapshot {
		return stated
	}
	return h.At
}

// List is a list that grows without copying and without changing the lists it
// grew from, which keeps Evolve both pure and cheap. Nil is the empty list.
type List[T any] struct {
	last   T
	before *List[T]
	length int
}

// Len returns the number of items.
func (l *List[T]) Len() int {
	if l == nil {
		return 0
	}
	return l.length
}

// With returns the list with one more item.
func (l *List[T]) With(item T) *List[T] { return &List[T]{item, l, l.Len() + 1} }

// Items returns the items, oldest first.
func (l *List[T]) Items() []T {
	items := make([]T, l.Len())
	for ; l != nil; l = l.before {
		items[l.length-1] = l.last
	}
	return items
}
