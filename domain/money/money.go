// Package money holds exact decimal amounts. Nothing in it passes through a
// float, and nothing in it knows how to add two currencies.
package money

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
	"github.com/quagmt/udecimal"
)

// maxLength bounds the text of an amount, so that sums of them always parse.
const maxLength = 64

// Amount is a decimal in major units. [Parse] gives equal values equal text.
// The empty Amount is unknown, which is not zero: callers count it apart.
type Amount string

// Zero is a known amount of nothing.
const Zero Amount = "0"

// Parse reads a plain decimal with up to 19 places, such as "30.00".
func Parse(text string) (Amount, error) {
	d, err := udecimal.Parse(text)
	if err != nil || len(text) > maxLength {
		return "", fmt.Errorf("not a decimal amount of at most %d characters and 19 places", maxLength)
	}
	return Amount(d.String()), nil
}

// FromMinor converts a count of minor units: 1050 with 2 places is 10.5.
func FromMinor(units int64, places uint8) Amount {
	if places == 0 {
		return Amount(strconv.FormatInt(units, 10))
	}
	return Amount(udecimal.MustFromInt64(units, places).String())
}

// Places returns the decimal places of an ISO 4217 currency, and 2 for any other.
func Places(code string) uint8 {
	if places, ok := currency.GetDigits(code); ok {
		return places
	}
	return 2
}

func (a Amount) decimal() udecimal.Decimal {
	if a == "" {
		return udecimal.Zero
	}
	d, _ := udecimal.Parse(string(a)) // an Amount has been parsed once already
	return d
}

// Add returns a + b. An unknown amount adds nothing.
func (a Amount) Add(b Amount) Amount { return Amount(a.decimal().Add(b.decimal()).String()) }

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount { return Amount(a.decimal().Sub(b.decimal()).String()) }

// Compare orders amounts by value.
func (a Amount) Compare(b Amount) int {
	if a == b {
		return 0
	}
	return a.decimal().Cmp(b.decimal())
}

// Positive reports whether a is known and above zero.
func (a Amount) Positive() bool { return a.decimal().IsPos() }

// Max returns the larger amount.
func Max(a, b Amount) Amount {
	if a.Compare(b) < 0 {
		return b
	}
	return a
}

// Min returns the smaller amount.
func Min(a, b Amount) Amount {
	if a.Compare(b) > 0 {
		return b
	}
	return a
}

// In pads a with zeros to the usual places of the currency. It never rounds.
func (a Amount) In(code string) Amount {
	_, fraction, pointed := strings.Cut(string(a), ".")
	missing := int(Places(code)) - len(fraction)
	if a == "" || missing <= 0 {
		return a
	}
	if !pointed {
		a += "."
	}
	return a + Amount(strings.Repeat("0", missing))
}

// Show returns a padded for its currency, or nil when a is unknown.
func (a Amount) Show(code string) *Amount {
	if a == "" {
		return nil
	}
	return new(a.In(code))
}
