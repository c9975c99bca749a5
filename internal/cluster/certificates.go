package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// The files of the servers' certificate for 127.0.0.1.
const (
	CertFile = "server.pem"
	KeyFile  = "server.key"
	caFile   = "ca.pem"
)

const validity = 30 * 24 * time.Hour

// certificates returns a new authority and a certificate from it, by file name.
// The authority's key is thrown away, so trusting it trusts nothing else.
func certificates() (map[string]string, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return nil, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(validity)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "paystate local cluster"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "127.0.0.1"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature,
		// On a route each server is the other's client.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	serverDER, serverErr := x509.CreateCertificate(rand.Reader, server, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return map[string]string{
		caFile:   encodePEM("CERTIFICATE", caDER),
		CertFile: encodePEM("CERTIFICATE", serverDER),
		KeyFile:  encodePEM("PRIVATE KEY", keyDER),
	}, errors.Join(caErr, serverErr, keyErr)
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
