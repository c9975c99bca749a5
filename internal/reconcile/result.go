package reconcile

import (
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/projections"
)

// Request says what to compare with the provider: the resource that Kind and ID
// name, or with All everything that either side knows, or else the source's
// flagged, overdue and long-pending resources.
type Request struct {
	Source  string `json:"source"`
	Kind    string `json:"kind,omitempty" doc:"With id, the one resource to compare. Singular or plural."`
	ID      string `json:"id,omitempty"`
	All     bool   `json:"all,omitempty" doc:"Compare everything that either side knows. An interrupted run is resumed."`
	Restart bool   `json:"restart,omitempty" doc:"With all, start over rather than resume."`
	DryRun  bool   `json:"dry_run,omitempty" doc:"Show the drift and append nothing."`
}

// Outcome says what a [Result] tells.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"     // we had never heard of the resource
	Changed   Outcome = "changed"   // the provider has it otherwise
	Unchanged Outcome = "unchanged" // reported only for a resource asked for by name
	Failed    Outcome = "failed"    // the provider gave no usable answer
	// Partial is a listing that stopped short, and Unconfirmed one of which
	// nothing proves that it is whole. Neither has an ID.
	Partial     Outcome = "partial"
	Unconfirmed Outcome = "unconfirmed"
	// Progress has only Checked, and in Detail what is being done.
	Progress Outcome = "progress"
)

// Result is one piece of news from a run.
type Result struct {
	Outcome Outcome `json:"outcome" enum:"added,changed,unchanged,failed,partial,unconfirmed,progress"`
	fact.Key
	Fields  []projections.FieldChange `json:"fields,omitempty" doc:"The drift: from is ours, and to is the provider's."`
	Detail  string                    `json:"detail,omitempty" doc:"For a failure, the cause and the remedy."`
	Checked int                       `json:"checked" doc:"How many resources the run has compared so far."`
}

// Summary counts what a run did.
type Summary struct {
	Checked     int  `json:"checked" doc:"Resources compared."`
	Added       int  `json:"added"`
	Changed     int  `json:"changed"`
	Failed      int  `json:"failed"`
	Partial     int  `json:"partial" doc:"Listings that stopped short."`
	Unconfirmed int  `json:"unconfirmed" doc:"Listings of which nothing proves that they are whole."`
	Appended    int  `json:"appended" doc:"Snapshots appended to the log."`
	DryRun      bool `json:"dry_run"`
	Resumed     bool `json:"resumed" doc:"The run went on from an interrupted one, whose resources it counts too."`
}

// Err is not nil if the run left something unanswered, so that a command must fail.
func (s Summary) Err() error {
	var faults []string
	if s.Failed > 0 {
		faults = append(faults, count(s.Failed, "fetch", "fetches")+" failed")
	}
	if s.Partial > 0 {
		faults = append(faults, count(s.Partial, "listing", "listings")+" stopped short")
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%s; see the remedy given with each", strings.Join(faults, " and "))
}

// String says the summary in a sentence or two.
func (s Summary) String() string {
	text := fmt.Sprintf("Compared %s: %d changed, %d new.", count(s.Checked, "resource", "resources"), s.Changed, s.Added)
	if s.DryRun {
		text += " This was a dry run, so nothing was appended."
	} else {
		text += " Appended " + count(s.Appended, "snapshot", "snapshots") + "."
	}
	if s.Resumed {
		text += " That includes the interrupted run that this one resumed."
	}
	if s.Partial+s.Unconfirmed > 0 {
		text += " The provider may have more than it listed."
	}
	return text
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
