package payout_test

import (
	"testing"

	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/payout"
)

type facts = []*payout.Fact

func TestFold(t *testing.T) {
	ft.Run(t, []ft.Case[*payout.Fact]{
		{Name: "proof follows pending within a tick", Given: facts{{Head: ft.Says(1, payout.ProofSubmitted)}, {Head: ft.Says(1, payout.Pending)}},
			Then: `{"status":"proof_submitted"}`},
		{Name: "a dispute can end either way", Given: facts{{Head: ft.Says(1, payout.Disputed)}, {Head: ft.Final(2, payout.Completed)}},
			Then: `{"status":"completed","flags":[]}`},
		{Name: "a final completion holds, without the other's reason", Given: facts{
			{Head: ft.Final(1, payout.Completed)}, {Head: ft.Says(2, payout.Canceled), Terms: payout.Terms{Reason: new("timed out")}},
		}, Then: `{"status":"completed","reason":null,"flags":["contradiction"]}`},
		{Name: "a bank returns a paid payout", Given: facts{{Head: ft.Says(1, payout.Completed)}, {Head: ft.Says(2, payout.Failed)}},
			Then: `{"status":"failed","flags":["reversal"]}`},
	})
}
