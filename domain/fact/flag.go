package fact

import "strings"

// Flag names a doubt about a resource.
type Flag string

// The flags, in sorted order.
const (
	ConflictingDuplicate Flag = "conflicting_duplicate"
	Contradiction        Flag = "contradiction"
	Incomplete           Flag = "incomplete"
	Reversal             Flag = "reversal"
	UncertainOrder       Flag = "uncertain_order"
	UnknownStatus        Flag = "unknown_status"
)

// Doubts holds the flags that are raised.
type Doubts struct {
	ConflictingDuplicate, Contradiction, Incomplete, Reversal, UncertainOrder, UnknownStatus bool
}

// Flags lists the raised flags, sorted and never nil.
func (d Doubts) Flags() []Flag {
	flags := []Flag{}
	for _, f := range [...]struct {
		raised bool
		flag   Flag
	}{
		{d.ConflictingDuplicate, ConflictingDuplicate},
		{d.Contradiction, Contradiction},
		{d.Incomplete, Incomplete},
		{d.Reversal, Reversal},
		{d.UncertainOrder, UncertainOrder},
		{d.UnknownStatus, UnknownStatus},
	} {
		if f.raised {
			flags = append(flags, f.flag)
		}
	}
	return flags
}

// Trouble is a reason to look at a resource: a [Flag], or one of those below.
type Trouble string

// The troubles that are not flags.
const (
	OpenDispute          Trouble = "open_dispute"
	AwaitingMerchant     Trouble = "awaiting_merchant"     // At is the deadline
	OverduePayout        Trouble = "overdue_payout"        // At is the deadline
	OverdueRenewal       Trouble = "overdue_renewal"       // At is the period's end; the grace period follows
	OverdueRecovery      Trouble = "overdue_recovery"      // At is when it became past due; retries follow
	OverdueAuthorization Trouble = "overdue_authorization" // At is when the hold grew old
	// AmountUntold replaces the Incomplete flag's trouble where the provider's
	// webhooks are not expected to carry an amount.
	AmountUntold Trouble = "amount_untold"
)

// FormerEmail is the trouble of a customer who gave up that email at the concern's
// time. Nobody is asked to look: it lets a question about the past find them.
func FormerEmail(email string) Trouble { return Trouble("former_email:" + strings.ToLower(email)) }

// Concern is a trouble and its time. The clock is not read here: whoever asks
// compares At with the present.
type Concern struct {
	Trouble Trouble
	At      Time
}
