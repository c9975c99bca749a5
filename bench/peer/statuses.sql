-- The peer's tables, read in paystate's words and in the peer's favour: a
-- payment is known from any of its objects, and a success outranks the rest.
WITH payments AS (
	SELECT id, max(amount) AS amount, bool_or(status = 'succeeded') AS succeeded, max(status) FILTER (WHERE intent) AS intent_status,
		coalesce(
			(SELECT sum(CASE WHEN r.status = 'succeeded' THEN r.amount ELSE 0 END) FROM stripe.refunds r WHERE r.payment_intent = parts.id),
			max(refunded)) AS refunded,
		ARRAY(SELECT d.status FROM stripe.disputes d WHERE d.payment_intent = parts.id) AS disputes
	FROM (
		SELECT id, status, amount, 0 AS refunded, true AS intent FROM stripe.payment_intents
		UNION ALL
		SELECT coalesce(payment_intent, id), status, amount, amount_refunded, false FROM stripe.charges
	) parts
	GROUP BY id
)
SELECT id, status::text FROM stripe.subscriptions
UNION ALL
SELECT id, status::text FROM stripe.invoices
UNION ALL
SELECT id, CASE
	WHEN 'lost' = ANY (disputes) THEN 'charged_back'
	WHEN disputes && ARRAY['needs_response', 'under_review'] THEN 'disputed'
	WHEN refunded >= amount THEN 'refunded'
	WHEN refunded > 0 THEN 'partially_refunded'
	WHEN succeeded THEN 'succeeded'
	WHEN intent_status = 'canceled' THEN 'canceled'
	ELSE 'pending'
END FROM payments
