package provider_test

import (
	"testing"

	"github.com/paystate/paystate/internal/provider"
)

func TestErase(t *testing.T) {
	for body, want := range map[string]string{
		`{"id":545440011265267737,"email":"a@b.c","amount":30.00}`:                       `{"id":545440011265267737,"amount":30.00}`,
		`{"items":[{"Customer-Email":"a","firstName":"b","phone_number":"c","id":"1"}]}`: `{"items":[{"id":"1"}]}`,
		`{"billing_details":{"x":1},"billing_reason":"cycle","payment_token":"t"}`:       `{"billing_reason":"cycle"}`,
		`{"\u0065mail":"a","email":"b","metadata":null}`:                                 `{}`,
		`{ "id": "nothing to remove" }`:                                                  `{ "id": "nothing to remove" }`,
		`{"object":"tax_id","value":"DE1","rate":{"value":1}}`:                           `{"object":"tax_id","rate":{"value":1}}`,
		`{"refund_id":"1","reason":"Ann asked","dispute":{"reason":"fraudulent"}}`:       `{"refund_id":"1","dispute":{"reason":"fraudulent"}}`,
		`{"id":"1","cancel_reason":"Ann moved","exp_year":2030,"country":"DE"}`:          `{"id":"1"}`,
		`{"email":"cut short`: `{"erased":true}`,
		`["a@b.c"]`:           `{"erased":true}`,
	} {
		if got := provider.Erase([]byte(body)); string(got) != want {
			t.Errorf("Erase(%s) = %s, want %s", body, got, want)
		}
	}
}

func TestHideSecrets(t *testing.T) {
	for body, want := range map[string]string{
		`{"payment_token" : "a\"b", "email":"a@b.c"}`:         `{"payment_token" : "[hidden]", "email":"a@b.c"}`,
		`{"clientSecret":"s","token":null,"api_key":""}`:      `{"clientSecret":"[hidden]","token":null,"api_key":""}`,
		`{"url":"https://x/?s=pi_3Nab_secret_Zk81hTq0p&a=1"}`: `{"url":"https://x/?s=[hidden]&a=1"}`,
		`{"payment_token":"cut sho`:                           `{"payment_token":"[hidden]"`,
	} {
		if got := provider.HideSecrets([]byte(body)); string(got) != want {
			t.Errorf("HideSecrets(%s) = %s, want %s", body, got, want)
		}
	}
}
