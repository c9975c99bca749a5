package projections

import (
	"context"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
)

// MaxHits bounds what a search finds by each of its indexes.
const MaxHits = 25

// Hit is a resource that a search found.
type Hit struct {
	fact.Key
	Matched  string          `json:"matched" enum:"id,reference,email,user_id,customer_id"`
	Resource json.RawMessage `json:"resource"`
}

const searchQuery = `
	SELECT * FROM (SELECT 'id', kind, source, id, doc FROM resources WHERE id = ?1 LIMIT ?3)
	UNION ALL SELECT * FROM (SELECT 'reference', kind, source, id, doc FROM resources WHERE reference = ?1 ORDER BY n DESC LIMIT ?3)
	UNION ALL SELECT * FROM (SELECT 'email', kind, source, id, doc FROM resources WHERE email = ?2 ORDER BY n LIMIT ?3)
	UNION ALL SELECT * FROM (SELECT 'user_id', kind, source, id, doc FROM resources WHERE user_id = ?1 ORDER BY n DESC LIMIT ?3)
	UNION ALL SELECT * FROM (SELECT 'user_id', r.kind, r.source, r.id, r.doc
		FROM links l CROSS JOIN resources r ON r.customer_id = l.customer_id AND +r.source = l.source WHERE l.user_id = ?1 LIMIT ?3)
	UNION ALL SELECT * FROM (SELECT 'customer_id', kind, source, id, doc FROM resources WHERE customer_id = ?1 ORDER BY kind DESC, n DESC LIMIT ?3)`

// Search finds the resources that have text as their id, reference, email,
// user id or customer. [Store.EventSeqs] finds events.
func (s *Store) Search(ctx context.Context, text string) ([]Hit, error) {
	text = strings.TrimSpace(text)
	hits, seen := []Hit{}, map[fact.Key]bool{}
	var hit Hit
	err := s.each(ctx, searchQuery, []any{text, strings.ToLower(text), MaxHits},
		[]any{&hit.Matched, &hit.Kind, &hit.Source, &hit.ID, (*[]byte)(&hit.Resource)}, func() error {
			if !seen[hit.Key] {
				hits, seen[hit.Key] = append(hits, hit), true
			}
			return nil
		})
	return hits, err
}
