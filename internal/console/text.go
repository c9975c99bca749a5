package console

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// maxClipped is the most characters of one value in a title or a list.
const maxClipped = 64

func clip(text string) string {
	if utf8.RuneCountInString(text) <= maxClipped {
		return text
	}
	return string([]rune(text)[:maxClipped-1]) + "…"
}

var (
	spaces = strings.NewReplacer("_", " ", "-", " ")
	labels = map[string]string{
		"id": "ID", "customer_id": "Customer", "user_id": "User", "subscription_id": "Subscription", "payment_id": "Payment",
		"product_ids": "Products", "updated_at": "Updated", "refunded_amount": "Refunded", "fx_rate": "FX rate", "order_no": "Order number",
	}
)

// label puts one of paystate's own names, of any string type, into words.
func label(name any) string {
	text := fmt.Sprint(name)
	if special, ok := labels[text]; ok {
		return special
	}
	return capital(spaces.Replace(text))
}

// noun names one resource of the kind.
func noun(kind fact.Kind) string { return spaces.Replace(kind.Singular()) }

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 || strings.HasPrefix(text, "paystate") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence makes one of an error or a reason.
func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

// span is a run of prose, and then a command if there is one.
type span struct{ Text, Command string }

var command = regexp.MustCompile("`(paystate [^`]*)`|: (paystate .*?)(?:\\. |$)")

// prose sets apart the commands in a piece of advice.
func prose(text string) (spans []span) {
	at := 0
	for _, m := range command.FindAllStringSubmatchIndex(text, -1) {
		if quoted := m[2] >= 0; quoted {
			spans, at = append(spans, span{text[at:m[0]], text[m[2]:m[3]]}), m[1]
		} else {
			spans, at = append(spans, span{text[at:m[4]], text[m[4]:m[5]]}), m[5]
		}
	}
	return append(spans, span{Text: text[at:]})
}

// grouped puts commas between the thousands of a decimal, and changes no digit.
func grouped(decimal string) string {
	end := len(decimal)
	if point := strings.IndexByte(decimal, '.'); point >= 0 {
		end = point
	}
	for i := end - 3; i > 0 && decimal[i-1] != '-'; i -= 3 {
		decimal = decimal[:i] + "," + decimal[i:]
	}
	return decimal
}

func amount(a money.Amount, currency string) string { return grouped(string(a.In(currency))) }

// comma writes an integer of any type.
func comma(n any) string { return grouped(fmt.Sprint(n)) }

func count(n any, singular string) string {
	if comma(n) != "1" {
		singular += "s"
	}
	return comma(n) + " " + singular
}

func instant(t fact.Time) string { return t.Std().Format("2 Jan 2006, 15:04:05") }

// minute is for lists, where columns are dear.
func minute(t fact.Time) string { return t.Std().Format("2 Jan 2006, 15:04") }

// dotted splits an event's type where a narrow line may break.
func dotted(text string) []string { return strings.SplitAfter(clip(text), ".") }

func ago(t fact.Time) string { return humanize.RelTime(t.Std(), time.Now(), "ago", "from now") }

// tones gives the colour of a status, an outcome or a reason for attention.
// The word is always beside it.
var tones = func() map[string]string {
	all := map[string]string{}
	for tone, words := range map[string]string{
		"good": "succeeded active paid complete completed attached applied live",
		"busy": "pending authorized trialing open proof_submitted test",
		"warn": "past_due partially_refunded incomplete paused awaiting_merchant uncertain_order conflicting_duplicate unknown_status wrong_mode future_time",
		"bad":  "failed disputed charged_back unpaid uncollectible rejected overdue open_dispute reversal contradiction unreadable",
		"back": "refunded",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = tone
		}
	}
	return all
}()

// badge takes a word of any string type, or a status that may be nil.
func badge(word any) value {
	if status, ok := word.(*fact.Status); ok {
		word = fact.Value(status)
	}
	text := fmt.Sprint(word)
	if text == "" {
		return value{}
	}
	return value{Text: spaces.Replace(text), Class: "badge " + tones[text]}
}
