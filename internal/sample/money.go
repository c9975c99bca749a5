package sample

import "fmt"

// Money is a count of a currency's minor units. The zero Money is no amount.
type Money struct {
	Units    int64
	Currency string
}

// currency is one that the merchant sells in.
type currency struct {
	code   string
	places int
	// perDollar is how many minor units the merchant asks for a dollar's worth.
	perDollar int64
}

var currencies = []currency{{"USD", 2, 100}, {"EUR", 2, 95}, {"GBP", 2, 80}, {"JPY", 0, 150}, {"KWD", 3, 310}, {"CNY", 2, 725}}

func currencyOf(code string) currency {
	for _, c := range currencies {
		if c.code == code {
			return c
		}
	}
	panic("sample: unknown currency " + code)
}

func (c currency) worth(dollars int64) Money { return Money{dollars * c.perDollar, c.code} }

// String returns the amount in major units with the currency's places, as in
// "12.50", or nothing for the zero Money.
func (m Money) String() string {
	if m.Currency == "" {
		return ""
	}
	places := currencyOf(m.Currency).places
	digits := fmt.Sprintf("%0*d", places+1, m.Units)
	if places == 0 {
		return digits
	}
	return digits[:len(digits)-places] + "." + digits[len(digits)-places:]
}
