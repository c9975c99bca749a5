package config

// KeepFixed gives c the running values of the keys that are read only at the
// start, and returns those that differed.
func (c *Config) KeepFixed(running *Config) (keys []string) {
	keep(&keys, "data_dir", &c.DataDir, running.DataDir)
	c.Ingest.keepFixed(&keys, "ingest", running.Ingest.Listener)
	keep(&keys, "ingest.metrics_listen", &c.Ingest.MetricsListen, running.Ingest.MetricsListen)
	c.API.keepFixed(&keys, "api", running.API.Listener)

	n, was := &c.NATS, running.NATS
	keep(&keys, "nats.listen", &n.Listen, was.Listen)
	keep(&keys, "nats.url", &n.URL, was.URL)
	keep(&keys, "nats.replicas", &n.Replicas, was.Replicas)
	keep(&keys, "nats.user", &n.User, was.User)
	keep(&keys, "nats.password", new(n.Password.Reveal()), was.Password.Reveal())
	n.Password = was.Password
	keep(&keys, "nats.creds", &n.Creds, was.Creds)
	keep(&keys, "nats.ca", &n.CA, was.CA)
	keep(&keys, "nats.cert", &n.Cert, was.Cert)
	keep(&keys, "nats.key", &n.Key, was.Key)

	keep(&keys, "changes.max_size", &c.Changes, running.Changes)
	keep(&keys, "rejected.max_size", &c.Rejected, running.Rejected)
	return keys
}

// keepFixed lets a certificate be replaced, but not TLS be turned on or off.
func (l *Listener) keepFixed(keys *[]string, table string, running Listener) {
	keep(keys, table+".listen", &l.Listen, running.Listen)
	if (l.TLSCert == "") != (running.TLSCert == "") {
		keep(keys, table+".tls_cert", &l.TLSCert, running.TLSCert)
		keep(keys, table+".tls_key", &l.TLSKey, running.TLSKey)
	}
}

func keep[T comparable](keys *[]string, key string, next *T, running T) {
	if *next != running {
		*keys, *next = append(*keys, key), running
	}
}
