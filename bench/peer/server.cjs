// The peer's processWebhook behind an HTTP server.
// Usage: node server.cjs HOST:PORT DATABASE_URL WEBHOOK_SECRET
const http = require('node:http')
const { StripeSync, runMigrations } = require('@supabase/stripe-sync-engine')

const [address, databaseUrl, stripeWebhookSecret] = process.argv.slice(2)

const sync = new StripeSync({
  poolConfig: { connectionString: databaseUrl, max: 32, idleTimeoutMillis: 0 },
  stripeSecretKey: 'sk_test_unused',
  stripeWebhookSecret,
  backfillRelatedEntities: false,
  revalidateObjectsViaStripeApi: [],
  autoExpandLists: false,
})

// Even so it lists each checkout's line items from Stripe's API. This client
// has no network: it verifies signatures, and answers that one call at once.
sync.stripe = { webhooks: sync.stripe.webhooks, checkout: { sessions: { listLineItems: () => [] } } }

// The event types that it refuses. They get a 200, and count as work done.
const unhandled = new Set()

async function take(body, signature) {
  try {
    await sync.processWebhook(body, signature)
  } catch (error) {
    if (error.message !== 'Unhandled webhook event') throw error
    unhandled.add(JSON.parse(body).type)
  }
}

const server = http.createServer({ keepAliveTimeout: 75_000 }, (request, response) => {
  if (request.method === 'GET') return response.end(JSON.stringify([...unhandled]))
  const chunks = []
  request.on('data', (chunk) => chunks.push(chunk))
  request.on('end', () =>
    take(Buffer.concat(chunks), request.headers['stripe-signature']).then(
      () => response.end(),
      (error) => response.writeHead(500).end(String(error)),
    ),
  )
})

// runMigrations only logs a failure.
const logger = { info() {}, error(error) { throw error } }
runMigrations({ databaseUrl, schema: 'stripe', logger }).then(() => {
  const [host, port] = address.split(':')
  server.listen(Number(port), host)
})
