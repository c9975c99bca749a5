package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"time"
)

// Tolerance is how far a signed timestamp may be from the time of receipt, for
// the providers that sign each retry anew.
const Tolerance = 300 * time.Second

// MAC returns the HMAC-SHA256 of "<prefix>.<body>" in lower-case hex.
func MAC(secret, prefix string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(prefix + "."))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// Match returns the index of the first secret whose [MAC] is one of the
// signatures, comparing in constant time. It fails with [ErrUnsigned] or
// [ErrSignature].
func Match(secrets []string, prefix string, body []byte, signatures ...string) (secret int, err error) {
	if !slices.ContainsFunc(signatures, func(s string) bool { return len(s) == hex.EncodedLen(sha256.Size) }) {
		return 0, ErrUnsigned
	}
	for i, secret := range secrets {
		want := []byte(MAC(secret, prefix, body))
		for _, signature := range signatures {
			// Anybody can sign with an empty secret.
			if hmac.Equal(want, []byte(signature)) && secret != "" {
				return i, nil
			}
		}
	}
	return 0, ErrSignature
}

// MatchFresh is [Match] for a prefix that is a time in Unix seconds. A right
// signature fails with [ErrStale] when that time is beyond [Tolerance].
func MatchFresh(secrets []string, seconds string, body []byte, receivedAt time.Time, signatures ...string) (secret int, err error) {
	sent, ok := Timestamp(seconds)
	if !ok {
		return 0, ErrUnsigned
	}
	secret, err = Match(secrets, seconds, body, signatures...)
	if age := receivedAt.Unix() - sent; err == nil && max(age, -age) > int64(Tolerance.Seconds()) {
		return secret, ErrStale
	}
	return secret, err
}

// Timestamp reads a signed timestamp. It must be digits alone: with a dot in
// it, the start of a signed body could be passed off as part of the header.
func Timestamp(header string) (int64, bool) {
	n, err := strconv.ParseUint(header, 10, 62)
	return int64(n), err == nil
}
