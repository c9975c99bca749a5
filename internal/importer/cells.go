package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/provider/neutral"
)

// derived are the columns of an export that the fold works out for itself.
var derived = []string{"version", "flags"}

// A cellReader writes a cell as package neutral reads it. Its error completes
// a sentence that starts with the column and the cell.
type cellReader func(text string, format Format) (string, error)

// fieldsOf lists the fields that a row of the kind can state.
func fieldsOf(kind fact.Kind) []string {
	return slices.DeleteFunc(neutral.Fields(kind), func(field string) bool {
		return slices.Contains(derived, field) || slices.Contains(aboutRow, field)
	})
}

// readerOf returns the reader of a field, by the contract's way of naming them.
func readerOf(field string) cellReader {
	switch {
	case field == "status":
		return readStatus
	case strings.HasSuffix(field, "amount") || field == "fx_rate":
		return readAmount
	case strings.HasSuffix(field, "_at") || field == "period_end":
		return readTime
	case field == "settled" || field == "deleted" || field == "cancel_at_period_end":
		return readBool
	case field == "product_ids":
		return readIDs
	case field == "id" || strings.HasSuffix(field, "_id") || field == "reference" || field == "order_no":
		return readID
	}
	return func(text string, _ Format) (string, error) { return text, nil }
}

// stated returns a cell less a database's word for null, and less the
// apostrophe with which an export keeps text from becoming a formula.
func stated(cell string) string {
	if cell == "NULL" || cell == "null" || cell == `\N` {
		return ""
	}
	if rest := strings.TrimLeft(cell, "'"); rest != cell && rest != "" && strings.ContainsRune("=+-@\t\r\n", rune(rest[0])) {
		return cell[1:]
	}
	return cell
}

var spellings = map[string]fact.Status{"cancelled": "canceled", "trial": "trialing", "trialling": "trialing", "authorised": "authorized"}

func readStatus(text string, format Format) (string, error) {
	status, statuses := fact.Status(text), resource.Statuses(format.Kind)
	if !slices.Contains(statuses, status) {
		word := snakeCase(text)
		if status = spellings[word]; status == "" {
			status = fact.Status(word)
		}
	}
	if !slices.Contains(statuses, status) {
		return "", fmt.Errorf("is not a status of %s; use one of %v", format.Kind, statuses)
	}
	return string(status), nil
}

// mangledID matches what a spreadsheet makes of a long number.
var mangledID = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+|\d{1,3}(,\d{3})+|\d+[.,]00?)$`)

func readID(text string, _ Format) (string, error) {
	if mangledID.MatchString(text) {
		return "", errors.New("is an id that a spreadsheet took for a number, and digits may be lost; export again with that column as text")
	}
	return text, nil
}

// readIDs also takes PostgreSQL's {a,b}.
func readIDs(text string, format Format) (string, error) {
	return readID(strings.Trim(text, "{}"), format)
}

var (
	// A comma before three digits may group thousands, so only before one or two is it decimal.
	commaDecimal = regexp.MustCompile(`^\d+,\d\d?$`)
	// pointThousands is 1,234 where the decimal mark is a comma.
	pointThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	plainDecimal   = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

func readAmount(text string, _ Format) (string, error) {
	if commaDecimal.MatchString(text) {
		text = strings.Replace(text, ",", ".", 1)
	}
	amount, err := money.Parse(text)
	if err != nil || !plainDecimal.MatchString(text) {
		return "", errors.New("is not a plain amount; write major units like 1234.50, with no thousands separator, exponent, sign or symbol")
	}
	return string(amount), nil
}

func readBool(text string, _ Format) (string, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return "true", nil
	case "false", "f", "no", "n", "0":
		return "false", nil
	}
	return "", errors.New("is neither true nor false")
}

func readTime(text string, format Format) (string, error) {
	at, err := parseTime(text, format.Zone)
	if err != nil {
		return "", err
	}
	return fact.TimeOf(at).String(), nil
}
