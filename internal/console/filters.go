package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/answers"
)

// filters is a form whose controls are the parameters of a page.
type filters struct {
	Action   string
	Controls []control
	// Problem says what is wrong with the values.
	Problem string
}

// control is a select if it has options, and else an input of its type.
type control struct {
	Name, Label, Type, Value string
	Options                  []option
}

type option struct{ Value, Label string }

func choice[T ~string](name, unset string, values []T, text func(T) string) control {
	c := control{Name: name, Label: label(name), Options: []option{{"", unset}}}
	for _, v := range values {
		c.Options = append(c.Options, option{string(v), text(v)})
	}
	return c
}

func (c *console) sourceChoice(unset string) control {
	settings := c.Store.Meta().Settings
	return choice("source", unset, slices.Sorted(maps.Keys(settings)), func(name string) string {
		if settings[name].Test {
			return name + " (test)"
		}
		return name
	})
}

// readFilters fills the controls in from the address. It refuses a parameter
// that is none of theirs, which would otherwise pass for a filter in effect.
func readFilters(r *http.Request, controls ...control) (*filters, error) {
	f, query := &filters{Action: r.URL.Path, Controls: controls}, r.URL.Query()
	var names []string
	for i, c := range controls {
		names, controls[i].Value = append(names, c.Name), strings.TrimSpace(query.Get(c.Name))
		// A date control would show an instant or a month as no value at all.
		if _, err := time.Parse(time.DateOnly, controls[i].Value); c.Type == "date" && controls[i].Value != "" && err != nil {
			controls[i].Type = "text"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name != "cursor" && !slices.Contains(names, name) {
			return f, answers.Invalid("filter", "unknown filter %q; this page has %s", name, strings.Join(names, ", "))
		} else if len(query[name]) > 1 {
			return f, answers.Invalid(name, "given %d times; it takes one value", len(query[name]))
		}
	}
	return f, nil
}

func (f *filters) get(name string) string {
	for _, c := range f.Controls {
		if c.Name == name {
			return c.Value
		}
	}
	return ""
}

// Set reports whether any control has a value.
func (f *filters) Set() bool {
	return slices.ContainsFunc(f.Controls, func(c control) bool { return c.Value != "" })
}

// explain keeps the page, with its form, when err is a mistake in the filters.
func (f *filters) explain(p page, err error) (page, error) {
	if err != nil && answers.Problem(err).Status == http.StatusBadRequest {
		f.Problem, p.Status, err = answers.Problem(err).Detail, http.StatusBadRequest, nil
	}
	return p, err
}
