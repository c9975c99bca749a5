package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// explain words the parser's error by line and key. The parser's own report
// quotes the lines around the fault, which may hold secrets.
func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		errs := make([]error, len(unknown.Errors))
		for i, e := range unknown.Errors {
			line, _ := e.Position()
			_, valid := lookup(e.Key())
			errs[i] = fmt.Errorf("line %d: unknown key %s; remove it, or use one of: %s",
				line, strings.Join(e.Key(), "."), strings.Join(valid, ", "))
		}
		return errors.Join(errs...)
	}
	e, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, column := e.Position()
	cause := strings.TrimPrefix(e.Error(), "toml: ")
	t, _ := lookup(e.Key())
	if len(e.Key()) == 0 || t == nil {
		return fmt.Errorf(`line %d, column %d: %s; write TOML, with text in "straight quotes" and a path with backslashes in 'single quotes'`, line, column, cause)
	}
	if strings.Contains(cause, "cannot") {
		cause = "wrong kind of value; write " + describe(t)
	}
	return fmt.Errorf("line %d: %s: %s", line, strings.Join(e.Key(), "."), cause)
}

// lookup returns the type of a key, or else the keys that are valid where it
// stops being known.
func lookup(key toml.Key) (reflect.Type, []string) {
	t := reflect.TypeFor[Config]()
	for _, part := range key {
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		if t.Kind() != reflect.Struct {
			break
		}
		var next reflect.Type
		var valid []string
		for _, field := range reflect.VisibleFields(t) {
			name := field.Tag.Get("toml")
			if name == "" || name == "-" {
				continue
			}
			if valid = append(valid, name); name == part {
				next = field.Type
			}
		}
		if t = next; t == nil {
			return nil, valid
		}
	}
	return t, nil
}

func describe(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[string](), reflect.TypeFor[Secret](), reflect.TypeFor[Duration](), reflect.TypeFor[Size]():
		return `text in "quotes"`
	case reflect.TypeFor[[]string](), reflect.TypeFor[[]Secret]():
		return `a list, like ["one", "two"]`
	case reflect.TypeFor[bool](), reflect.TypeFor[*bool]():
		return "true or false, without quotes"
	case reflect.TypeFor[int](), reflect.TypeFor[float64]():
		return "a number, without quotes"
	}
	return "a table, like [sources.shop]"
}
