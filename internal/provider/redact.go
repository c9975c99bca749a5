package provider

import (
	"regexp"
	"strings"
)

// erasedStub replaces a body in which personal data cannot be told from the rest.
const erasedStub = `{"erased":true}`

// secretKey matches the names of fields that can charge a customer or call an API.
const secretKey = `(?:secret|token|password|api_?key)`

// personalKey matches, in lower case and without separators, the names of the
// fields that erasure removes. Links go too: a receipt's page shows its buyer.
// An adapter may read these fields only into [fact.Personal].
var personalKey = regexp.MustCompile(`email|phone|mobile|address|metadata|shipping|description|useragent|` +
	`(?:name|names|url|pdf|taxids?|last4|fingerprint|iban|accountnumber|accountno|routingnumber|postalcode|zip|` + secretKey + `)$|` +
	`^(?:billing|billingdetails|billinginfo|customerdetails|collectedinformation|customfields|evidence|paymentmethoddetails|` +
	`card|cardholder|owner|payer|payee|buyer|contact|nextaction|comment|note|notes|memo|footer|remark|` +
	`cancelreason|expmonth|expyear|country|payerid|buyerid|cashtag|` +
	`userid|ip|clientip|customerip|customerpurchaseip|dob|birthday|dateofbirth|street|city|line1|line2)$`)

var separators = strings.NewReplacer("_", "", "-", "")

// isPersonal judges a field by its name, and by its object where the name says too little.
func isPersonal(object Value, key string) bool {
	switch key {
	case "value":
		return object.Get("object").Text() == "tax_id"
	case "reason": // free text in a Subotiz refund, and a code elsewhere
		return object.Get("refund_id").Exists()
	}
	return personalKey.MatchString(separators.Replace(strings.ToLower(key)))
}

// Erase returns body without emails, names, addresses, phone numbers, metadata
// and secrets. Ids, amounts, times and statuses stay, so the result translates
// to facts with the same digests. A body with nothing to remove is returned as
// it is, and one that cannot be parsed becomes a stub.
func Erase(body []byte) []byte {
	var erased []byte
	found := false
	err := Read(body, func(v Value) {
		erased = v.appendJSON(make([]byte, 0, len(body)), func(object Value, key string) bool {
			personal := isPersonal(object.Lenient(), key)
			found = found || personal
			return personal
		})
	})
	switch {
	case err != nil:
		return []byte(erasedStub)
	case !found:
		return body
	}
	return erased
}

var (
	secretField = regexp.MustCompile(`(?i)(` + secretKey + `"\s*:\s*)"(?:[^"\\]|\\.)+"?`)
	// Some secrets are known by their looks, and turn up inside URLs.
	secretText = regexp.MustCompile(`\b(?:[a-z]+_\w+_secret|whsec|[sr]k_(?:live|test|sandbox))_[A-Za-z0-9]{8,}`)
)

// HideSecrets returns body with the values of fields such as payment_token and
// client_secret hidden. It works on the text, so that every other byte stays
// as the provider sent it, and a body that cannot be parsed is covered too.
func HideSecrets(body []byte) []byte {
	return secretText.ReplaceAll(secretField.ReplaceAll(body, []byte(`$1"[hidden]"`)), []byte("[hidden]"))
}
