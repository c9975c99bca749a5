package push

import (
	"context"
	"fmt"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/process"
)

// Follow takes the endpoints of the configuration in effect, and of each that
// is reloaded. A mistake in an endpoint refuses the whole reload. A name that
// the feed has not seen starts from now, so call it before the publisher
// starts. An endpoint that is left out keeps its place.
func (p *Pusher) Follow(ctx context.Context, configs *process.Reloader) error {
	err := configs.BeforeChange(ctx, func(ctx context.Context, cfg *config.Config) error {
		endpoints, err := Endpoints(cfg)
		if err != nil {
			return err
		}
		return p.prepare(ctx, endpoints)
	})
	if err != nil {
		return err
	}
	adopt := func(cfg *config.Config) {
		endpoints, _ := Endpoints(cfg) // it has passed the check above
		p.adopt(endpoints)
	}
	configs.OnChange(adopt)
	adopt(configs.Current())
	return nil
}

// Endpoints returns the endpoints of a configuration whose secrets are
// resolved. It refuses a filter that names something unknown, which would
// otherwise send nothing and say nothing.
func Endpoints(cfg *config.Config) (map[string]Endpoint, error) {
	endpoints := make(map[string]Endpoint, len(cfg.Push))
	for name, p := range cfg.Push {
		filter, err := feed.ParseFilter(p.Kinds, p.Sources, p.Statuses, p.Causes)
		if err != nil {
			return nil, fmt.Errorf("push.%s: %w", name, err)
		}
		for _, source := range p.Sources {
			if _, ok := cfg.Sources[source]; !ok {
				return nil, fmt.Errorf("push.%s.sources: there is no [sources.%s]; correct the name, or add that source", name, source)
			}
		}
		endpoints[name] = Endpoint{URL: p.URL, Secret: p.Secret.Reveal(), Filter: filter}
	}
	return endpoints, nil
}
