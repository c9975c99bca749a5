package push

import (
	"fmt"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
)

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
