package reconcile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/internal/provider/registry"
)

// source is a configured source and the way to ask about it.
type source struct {
	name, provider string
	// print changes with any setting that the reader depends on.
	print  string
	reader readapi.Reader
	// refused says that the key was refused, and no call has succeeded since.
	refused atomic.Bool
}

// Refused reports whether the source's API has refused the key that it was last given.
func (r *Reconciler) Refused(name string) bool {
	asks := asksForIt(r.opts.Config.Current().Sources[name])
	r.mu.Lock()
	defer r.mu.Unlock()
	return asks && r.sources[name] != nil && r.sources[name].refused.Load()
}

// Check reports what in the sources' settings would keep them from being
// reconciled, naming each key and its remedy.
func Check(cfg *config.Config) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		if settings := cfg.Sources[name]; asksForIt(settings) {
			_, err := newReader(name, settings, nil)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func asksForIt(s config.Source) bool { return s.APIKey.IsSet() || s.HookURL != "" }

// source returns the source as the settings have it now.
func (r *Reconciler) source(name string, s config.Source) (*source, error) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %v", []string{
		s.Provider, s.Mode, s.APIKey.Reveal(), s.APIURL, s.APIPageParam, s.HookURL, s.HookSecret.Reveal(),
	}, s.RateLimit))
	src := &source{name: name, provider: s.Provider, print: hex.EncodeToString(digest[:8])}

	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.sources[name]; kept != nil && kept.print == src.print {
		return kept, nil
	}
	observe := func(status int) {
		r.metrics.called(name, status)
		if status == http.StatusUnauthorized || status == http.StatusOK {
			src.refused.Store(status == http.StatusUnauthorized)
		}
	}
	var err error
	if src.reader, err = newReader(name, s, observe); err != nil {
		return nil, err
	}
	r.metrics.start(name)
	r.sources[name] = src
	return src, nil
}

// newReader prefers the hook, which a merchant sets up on purpose.
func newReader(name string, s config.Source, observe func(status int)) (reader readapi.Reader, err error) {
	account := readapi.Account{Test: s.Mode == config.Test, PageParam: s.APIPageParam, Rate: s.RateLimit, Observe: observe}
	adapter, _ := registry.Get(s.Provider)
	switch api, hasAPI := adapter.(readapi.Provider); {
	case s.HookURL != "":
		account.URL, account.Key = s.HookURL, s.HookSecret.Reveal()
		reader, err = newHook(name, account)
	case !hasAPI:
		err = fmt.Errorf("hook_url: it is not set, and %s has no read API that an api_key could open; set hook_url and hook_secret (see docs/reconcile.md)", s.Provider)
	case !s.APIKey.IsSet():
		err = errors.New("api_key: it is not set; set it to a key that may read the account, then reload paystate")
	default:
		account.URL, account.Key = s.APIURL, s.APIKey.Reveal()
		reader, err = api.Reader(account)
	}
	if err != nil {
		return nil, fmt.Errorf("sources.%s.%w", name, err)
	}
	return reader, nil
}

func (s *source) fetches(kind fact.Kind) bool { return slices.Contains(s.reader.Kinds(), kind) }

func (s *source) kinds() string {
	var names []string
	for _, kind := range s.reader.Kinds() {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}
