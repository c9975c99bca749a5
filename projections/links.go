package projections

import (
	"context"

	"github.com/paystate/paystate/eventlog"
)

// Users returns, sorted, the merchant's user ids that a customer's resources
// carry or that the customer is linked to.
func (s *Store) Users(ctx context.Context, source, customer string) ([]string, error) {
	users := []string{}
	var user string
	err := s.each(ctx, `SELECT user_id FROM links WHERE customer_id = ?1 AND source = ?2
		UNION SELECT user_id FROM resources WHERE customer_id = ?1 AND +source = ?2 AND +user_id IS NOT NULL ORDER BY 1`,
		[]any{customer, source}, []any{&user}, func() error {
			users = append(users, user)
			return nil
		})
	return users, err
}

// Linked reports whether an operator has made that link.
func (s *Store) Linked(ctx context.Context, l eventlog.Link) (linked bool, err error) {
	err = s.each(ctx, `SELECT 1 FROM links WHERE user_id = ? AND source = ? AND customer_id = ?`,
		[]any{l.User, l.Source, l.Customer}, []any{&linked}, func() error { return nil })
	return linked, err
}
