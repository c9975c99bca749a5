package answers

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// CheckCustomer refuses text that was given for a customer's id and is
// something else, such as an email or a user id, and names the id that may have
// been meant. Text of which nothing is known passes.
func (a *Answers) CheckCustomer(ctx context.Context, source, text string) error {
	hits, err := a.Store.Search(ctx, text)
	if err != nil {
		return err
	}
	var what string
	var meant []string
	for _, hit := range hits {
		var row fact.Row
		if !allows(source, hit.Source) || json.Unmarshal(hit.Resource, &row) != nil {
			continue
		}
		if what = fmt.Sprintf("the %s of %s %q", hit.Matched, hit.Kind.Singular(), hit.ID); row.CustomerID != nil && !slices.Contains(meant, *row.CustomerID) {
			meant = append(meant, *row.CustomerID)
		}
	}
	switch {
	case slices.Contains(meant, text):
		return nil
	case len(meant) > 0:
		return Invalid("customer", "%q is no customer's id, but %s; use %s", text, what, strings.Join(meant[:min(len(meant), maxNamed)], " or "))
	case what != "":
		return Invalid("customer", "%q is no customer's id, but %s, which has no customer", text, what)
	case strings.Contains(text, "@"):
		return Invalid("customer", "give the provider's id of the customer, not an email; a search for the email finds it")
	}
	return nil
}

// filter reads a list's filters.
func (a *Answers) filter(ctx context.Context, kind fact.Kind, f wire.Filter) (projections.Filter, error) {
	if strings.Contains(f.CustomerID, "@") {
		if err := a.CheckCustomer(ctx, f.Source, f.CustomerID); err != nil {
			return projections.Filter{}, err
		}
	}
	since, until, err := parseSpan(f.Since, f.Until, time.UTC)
	return projections.Filter{
		Kind: kind, Source: f.Source, CustomerID: f.CustomerID, Reference: f.Reference,
		Status: fact.Status(f.Status), Since: since, Until: until,
	}, err
}

var email = regexp.MustCompile(`^[^@]+@[^@+]+\.[^@+]+$`)

// mendEmail undoes what befalls an email on its way here: space around it from
// a paste, and a + that was not escaped in the URL. Other text stays as it is.
func mendEmail(text string) string {
	if mended := strings.ReplaceAll(strings.TrimSpace(text), " ", "+"); email.MatchString(mended) {
		return mended
	}
	return text
}
