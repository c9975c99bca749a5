package sample

import (
	"bytes"
	"encoding/json"
	"strings"
)

// unread is the fields of a Stripe object that paystate does not read, indented
// as Stripe sends them and ready to follow the other fields.
type unread string

// unreadOf takes the fields that have a value, as JSON, and the names of those
// that are null.
func unreadOf(valued, null string) unread {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte("{"+valued+","+nulls(null)+"}"), "    ", "  "); err != nil {
		panic(err)
	}
	return unread("," + strings.TrimSpace(out.String()[1:out.Len()-1]))
}

func nulls(names string) string {
	return `"` + strings.Join(strings.Fields(names), `":null,"`) + `":null`
}

var (
	address = `{"city":"Springfield","country":"US","line1":"1 Example Street","line2":null,"postal_code":"12345","state":"OR"}`
	card    = `{"brand":"visa","checks":{"address_line1_check":"pass","address_postal_code_check":"pass","cvc_check":"pass"},"country":"US",
		"exp_month":11,"exp_year":2031,"fingerprint":"SampleFingerprint","funding":"credit","last4":"4242","network":"visa",
		"extended_authorization":{"status":"disabled"},"incremental_authorization":{"status":"unavailable"},"multicapture":{"status":"unavailable"},
		"network_token":{"used":false},"overcapture":{"status":"unavailable"},"regulated_status":"unregulated","authorization_code":"123456",
		"network_transaction_id":"100000000000001",` + nulls("installments mandate three_d_secure wallet") + `}`
	methodOptions = `{"card":{"request_three_d_secure":"automatic",` + nulls("installments mandate_options network") + `},"link":{"persistent_token":null},
		"us_bank_account":{"mandate_options":{},"verification_method":"automatic","financial_connections":{"permissions":["payment_method"],"prefetch":[]}},
		"sepa_debit":{"mandate_options":{}},"klarna":{"preferred_locale":null},"paypal":{"preferred_locale":null,"reference":null}}`
	automaticTax = `"automatic_tax":{"enabled":false,` + nulls("disabled_reason liability provider status") + `}`
	shipping     = `{"address":` + address + `,"name":"Sample Customer",` + nulls("carrier phone tracking_number") + `}`
	longToken    = strings.Repeat("SampleToken0", 10)

	unreadOfCustomer = unreadOf(`"address":`+address+`,"balance":0,"delinquent":false,"invoice_prefix":"SAMPLE01","next_invoice_sequence":1,
		"invoice_settings":{`+nulls("custom_fields default_payment_method footer rendering_options")+`},"preferred_locales":["en"],"tax_exempt":"none","shipping":`+shipping,
		"currency default_source description discount phone test_clock")
	unreadOfMethod = unreadOf(`"allow_redisplay":"always","billing_details":{"address":`+address+`,`+nulls("email name phone tax_id")+`},"card":`+card, "radar_options")
	unreadOfIntent = unreadOf(`"amount_capturable":0,"amount_details":{"tip":{}},"automatic_payment_methods":{"allow_redirects":"always","enabled":true},
		"capture_method":"automatic_async","client_secret":"pi_sample_secret_NotARealSecret0000000000","confirmation_method":"automatic",
		"description":"An order at the sample shop","payment_method":"pm_SampleCard00000000000001",
		"payment_method_configuration_details":{"id":"pmc_SampleConfiguration00001","parent":null},"payment_method_options":`+methodOptions+`,
		"payment_method_types":["card","link","us_bank_account","sepa_debit","klarna","paypal"],"shipping":`+shipping,
		`application application_fee_amount canceled_at cancellation_reason excluded_payment_method_types next_action on_behalf_of processing receipt_email
		review setup_future_usage source statement_descriptor statement_descriptor_suffix transfer_data transfer_group`)
	unreadOfCharge = unreadOf(`"balance_transaction":"txn_SampleBalance00000000001","calculated_statement_descriptor":"SAMPLE SHOP",
		"description":"An order at the sample shop","disputed":false,"fraud_details":{},"radar_options":{},
		"outcome":{"network_status":"approved_by_network","risk_level":"normal","risk_score":21,"seller_message":"Payment complete.",`+
		nulls("advice_code network_advice_code network_decline_code reason")+`},"payment_method":"pm_SampleCard00000000000001",
		"payment_method_details":{"type":"card","card":`+card+`},"receipt_url":"https://pay.example.com/receipts/`+longToken+`","shipping":`+shipping,
		`application application_fee application_fee_amount destination dispute failure_balance_transaction failure_message on_behalf_of order
		receipt_email receipt_number review source source_transfer statement_descriptor statement_descriptor_suffix transfer_data transfer_group`)
	unreadOfRefund = unreadOf(`"balance_transaction":"txn_SampleBalance00000000002","reason":"requested_by_customer","destination_details":{"type":"card",
		"card":{"reference":"100000000002","reference_status":"available","reference_type":"acquirer_reference_number","type":"refund"}}`,
		"receipt_number source_transfer_reversal transfer_reversal")
	unreadOfDispute = unreadOf(`"balance_transactions":[],"enhanced_eligibility_types":[],"is_charge_refundable":false,"reason":"fraudulent",
		"evidence":{`+nulls(`access_activity_log billing_address cancellation_policy cancellation_policy_disclosure cancellation_rebuttal
		customer_communication customer_email_address customer_name customer_purchase_ip customer_signature duplicate_charge_documentation
		duplicate_charge_explanation duplicate_charge_id product_description receipt refund_policy refund_policy_disclosure refund_refusal_explanation
		service_date service_documentation shipping_address shipping_carrier shipping_date shipping_documentation shipping_tracking_number
		uncategorized_file uncategorized_text`)+`},"evidence_details":{"due_by":null,"has_evidence":false,"past_due":false,"submission_count":0},
		"payment_method_details":{"type":"card","card":{"brand":"visa","case_type":"chargeback","network_reason_code":"10.4"}}`, "balance_transaction")
	unreadOfSession = unreadOf(automaticTax+`,"adaptive_pricing":{"enabled":false},"allow_promotion_codes":true,"cancel_url":"https://shop.example.com/cart",
		"success_url":"https://shop.example.com/thanks?session={CHECKOUT_SESSION_ID}","collected_information":{"shipping_details":`+shipping+`},
		"custom_fields":[],"custom_text":{`+nulls("after_submit shipping_address submit terms_of_service_acceptance")+`},"discounts":[],
		"invoice_creation":{"enabled":false,"invoice_data":{"metadata":{},`+nulls("account_tax_ids custom_fields description footer issuer rendering_options")+`}},
		"payment_method_collection":"if_required","payment_method_options":`+methodOptions+`,"payment_method_types":["card","link"],
		"phone_number_collection":{"enabled":false},"shipping_options":[],"total_details":{"amount_discount":0,"amount_shipping":0,"amount_tax":0},"ui_mode":"hosted"`,
		`after_expiration billing_address_collection client_secret consent consent_collection currency_conversion customer_creation customer_email locale
		payment_link permissions recovered_from saved_payment_method_options setup_intent shipping_address_collection shipping_cost submit_type url wallet_options`)
	unreadOfPrice = unreadOf(`"active":true,"billing_scheme":"per_unit","created":1700000000,"livemode":true,"metadata":{},"tax_behavior":"unspecified","type":"recurring",
		"recurring":{"interval":"month","interval_count":1,"usage_type":"licensed",`+nulls("aggregate_usage meter trial_period_days")+`}`,
		"custom_unit_amount lookup_key nickname tiers_mode transform_quantity")
	unreadOfItem         = unreadOf(`"created":1700000000,"discounts":[],"metadata":{},"tax_rates":[]`, "billing_thresholds")
	unreadOfSubscription = unreadOf(automaticTax+`,"billing_mode":{"type":"classic"},"cancellation_details":{`+nulls("comment feedback reason")+`},
		"collection_method":"charge_automatically","default_payment_method":"pm_SampleCard00000000000001","default_tax_rates":[],"discounts":[],
		"invoice_settings":{"account_tax_ids":null,"issuer":{"type":"self"}},"quantity":1,"trial_settings":{"end_behavior":{"missing_payment_method":"create_invoice"}},
		"payment_settings":{"payment_method_options":`+methodOptions+`,"payment_method_types":null,"save_default_payment_method":"off"}`,
		`application application_fee_percent billing_cycle_anchor_config billing_thresholds cancel_at canceled_at days_until_due default_source description
		next_pending_invoice_item_invoice on_behalf_of pause_collection pending_invoice_item_interval pending_setup_intent pending_update schedule test_clock transfer_data`)
	unreadOfLine = unreadOf(`"description":"1 x Sample plan (monthly)","discount_amounts":[],"discountable":true,"discounts":[],"livemode":true,"metadata":{},
		"pretax_credit_amounts":[],"proration":false,"proration_details":{"credited_items":null},"quantity":1,"tax_amounts":[],"tax_rates":[],"taxes":[]`, "invoice_item")
	unreadOfInvoice = unreadOf(automaticTax+`,"account_country":"US","account_name":"Sample Shop","amount_overpaid":0,"amount_shipping":0,"auto_advance":true,
		"collection_method":"charge_automatically","customer_address":`+address+`,"customer_shipping":`+shipping+`,"customer_tax_exempt":"none","customer_tax_ids":[],
		"default_tax_rates":[],"discounts":[],"ending_balance":0,"hosted_invoice_url":"https://invoice.example.com/i/`+longToken+`",
		"invoice_pdf":"https://pay.example.com/invoice/`+longToken+`/pdf","issuer":{"type":"self"},"number":"SAMPLE01-0001",
		"payment_settings":{"default_mandate":null,"payment_method_options":`+methodOptions+`,"payment_method_types":null},"post_payment_credit_notes_amount":0,
		"pre_payment_credit_notes_amount":0,"starting_balance":0,"total_discount_amounts":[],"total_pretax_credit_amounts":[],"total_taxes":[]`,
		`account_tax_ids application automatically_finalizes_at custom_fields customer_name customer_phone default_payment_method default_source description due_date
		footer from_invoice last_finalization_error latest_revision next_payment_attempt on_behalf_of receipt_number rendering shipping_cost shipping_details
		statement_descriptor test_clock webhooks_delivered_at`)
	unreadOfPayout = unreadOf(`"automatic":true,"balance_transaction":"txn_SampleBalance00000000003","description":"STRIPE PAYOUT","destination":"ba_SampleBankAccount0000001",
		"method":"standard","reconciliation_status":"completed","source_type":"card","trace_id":{"status":"pending","value":null},"type":"bank_account"`,
		"application_fee application_fee_amount failure_balance_transaction failure_message original_payout reversed_by statement_descriptor")
)
