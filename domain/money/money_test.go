package money_test

import (
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain/money"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]money.Amount{
		"30.00": "30", "0.10": "0.1", "007": "7", "-0": "0", "725.505": "725.505",
		"123456789012345678901234567890.000000000000000001": "123456789012345678901234567890.000000000000000001",
	} {
		if got, err := money.Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1,234", "1e3", "NaN", " 1", "1.", "0.00000000000000000001", strings.Repeat("9", 65)} {
		if got, err := money.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %q, want an error", text, got)
		}
	}
}

func TestInPadsAndNeverRounds(t *testing.T) {
	tests := []struct {
		amount   money.Amount
		currency string
		want     money.Amount
	}{
		{"30", "USD", "30.00"}, {"30", "JPY", "30"}, {"1.5", "KWD", "1.500"},
		{"0.005", "USD", "0.005"}, {"2.5", "JPY", "2.5"}, {"", "USD", ""},
	}
	for _, tt := range tests {
		if got := tt.amount.In(tt.currency); got != tt.want {
			t.Errorf("%q in %s = %q, want %q", tt.amount, tt.currency, got, tt.want)
		}
	}
}

func TestSumsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum money.Amount
		want := new(big.Rat)
		for _, units := range rapid.SliceOfN(rapid.Int64Range(-1<<62, 1<<62), 1, 20).Draw(t, "units") {
			places := rapid.Uint8Range(0, 18).Draw(t, "places")
			sum = sum.Add(money.FromMinor(units, places))
			want.Add(want, new(big.Rat).SetFrac(big.NewInt(units), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)))
		}
		if got, ok := new(big.Rat).SetString(string(sum)); !ok || got.Cmp(want) != 0 {
			t.Fatalf("sum = %s, want %s", sum, want.FloatString(18))
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("30.00")
	f.Add("-.5")
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := money.Parse(text)
		if err != nil {
			return
		}
		got, _ := new(big.Rat).SetString(string(amount))
		if want, ok := new(big.Rat).SetString(text); !ok || got.Cmp(want) != 0 {
			t.Errorf("Parse(%q) = %q", text, amount)
		}
	})
}
