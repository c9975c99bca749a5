package rejected

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
)

// Cause is the likely reason why a delivery does not verify.
type Cause string

// The causes.
const (
	VerifiesNow    Cause = "verifies_now"    // the configuration has been mended
	WrongSecret    Cause = "wrong_secret"    // or a forgery
	StaleTimestamp Cause = "stale_timestamp" // rightly signed, but too long before or after it arrived
	Malformed      Cause = "malformed_signature"
	OtherProvider  Cause = "other_provider"  // signed in another provider's way
	OtherSource    Cause = "other_source"    // sent to one source, signed with another's secret
	MistypedSource Cause = "mistyped_source" // sent to no source, signed with a source's secret
	UnknownSource  Cause = "unknown_source"
	RetiredSource  Cause = "retired_source"
)

var providers = sync.OnceValue(func() (all []provider.Provider) {
	for _, name := range registry.Names() {
		p, _ := registry.Get(name)
		all = append(all, p)
	}
	return all
})

// LooksSigned reports whether a request carries any provider's signature. One
// that does not could never verify, and is not worth keeping.
func LooksSigned(header http.Header) bool {
	return slices.ContainsFunc(providers(), func(p provider.Provider) bool { return header.Get(p.SignatureHeaders()[0]) != "" })
}

// lookalike returns the provider whose headers the request has, or nil. Where
// one provider's headers include another's, the longer list is the better fit.
func lookalike(header http.Header) (best provider.Provider) {
	for _, p := range providers() {
		names := p.SignatureHeaders()
		complete := !slices.ContainsFunc(names, func(name string) bool { return header.Get(name) == "" })
		if complete && (best == nil || len(names) > len(best.SignatureHeaders())) {
			best = p
		}
	}
	return best
}

// judge holds the sources of one configuration.
type judge struct {
	cfg   *config.Config
	names []string
}

func newJudge(cfg *config.Config) judge {
	return judge{cfg: cfg, names: slices.Sorted(maps.Keys(cfg.Sources))}
}

// verify checks d as the named source would have when d arrived.
func (j judge) verify(name string, d Delivery) error {
	source := j.cfg.Sources[name]
	p, ok := registry.Get(source.Provider)
	if !ok || source.Retired {
		return provider.ErrSignature
	}
	_, err := p.Verify(d.Header, d.Body, source.RevealSecrets(), d.ReceivedAt)
	return err
}

// verdict is what the sources make of a delivery.
type verdict struct {
	cause Cause
	// signers are the sources whose secrets signed it, in time or not.
	signers   []string
	looksLike provider.Provider
}

func (v verdict) recoverable() bool {
	return v.cause == VerifiesNow || v.cause == MistypedSource && len(v.signers) == 1
}

func (j judge) examine(d Delivery) verdict {
	v := verdict{looksLike: lookalike(d.Header)}
	source, known := j.cfg.Sources[d.Source]
	own := j.verify(d.Source, d)
	stale := errors.Is(own, provider.ErrStale)
	if own == nil || stale {
		v.signers = []string{d.Source}
	} else {
		v.signers, stale = j.otherSigners(d)
	}
	switch {
	case own == nil:
		v.cause = VerifiesNow
	case source.Retired:
		v.cause = RetiredSource
	case stale:
		v.cause = StaleTimestamp
	case len(v.signers) > 0 && known:
		v.cause = OtherSource
	case len(v.signers) > 0:
		v.cause = MistypedSource
	case !known:
		v.cause = UnknownSource
	case v.looksLike != nil && v.looksLike.Name() != source.Provider:
		v.cause = OtherProvider
	case errors.Is(own, provider.ErrUnsigned):
		v.cause = Malformed
	default:
		v.cause = WrongSecret
	}
	return v
}

func (j judge) otherSigners(d Delivery) (signers []string, stale bool) {
	for _, name := range j.names {
		if name == d.Source {
			continue
		}
		if err := j.verify(name, d); err == nil || errors.Is(err, provider.ErrStale) {
			signers, stale = append(signers, name), err != nil
		}
	}
	return signers, stale
}

func (j judge) remedy(d Delivery, v verdict) string {
	const retry = "`paystate rejected retry`"
	const reloadAndRetry = "reload with SIGHUP, and run " + retry
	// Only a name that is safe in a shell is put in a command.
	from := d.Source
	if !config.ValidName(from) {
		from = "NAME"
	}
	into := "SOURCE"
	if len(v.signers) == 1 {
		into = v.signers[0]
	}
	reroute := fmt.Sprintf("`paystate rejected retry --from %s --into %s`", from, into)
	signers := strings.Join(v.signers, " and ")

	switch v.cause {
	case VerifiesNow:
		return "it verifies with today's secrets; run " + retry
	case StaleTimestamp:
		return "the signature is right, but its time was too far from this machine's; set the clock by NTP and have the provider send it again, unless it was a replay"
	case MistypedSource:
		if v.recoverable() {
			return fmt.Sprintf("the secret of %[1]s signed it; correct the provider's URL to end in /webhooks/%[1]s, and run %s", into, retry)
		}
		return fmt.Sprintf("%s share the secret that signed it; correct the provider's URL, and run %s", signers, reroute)
	case OtherSource:
		return fmt.Sprintf("the secret of %s signed it; if the secrets are swapped, swap them back, %s; if the provider's URL is wrong, correct it and run %s",
			signers, reloadAndRetry, reroute)
	case UnknownSource:
		return "no source has this name, and no secret signed it; if it is yours, add the source, " + reloadAndRetry
	case RetiredSource:
		return "the source is retired; remove the endpoint at the provider, or else take out `retired`, " + reloadAndRetry
	case OtherProvider:
		return fmt.Sprintf("it has the headers of %[1]s, but the source is of %[2]s; give the %[1]s account its own source and URL, reload with SIGHUP, and run %[3]s",
			v.looksLike.Name(), j.cfg.Sources[d.Source].Provider, reroute)
	case Malformed:
		return "its signature headers are incomplete or malformed; check that no proxy drops or rewrites them"
	default:
		return fmt.Sprintf("no secret signed it, or a proxy changed the body; unless it is forged, put the provider's secret in sources.%s.secrets, %s", d.Source, reloadAndRetry)
	}
}
