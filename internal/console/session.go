package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/config"
)

// sessionLife is a long working day.
const sessionLife = 12 * time.Hour

// sessions makes and checks sessions, which read EXPIRY.NONCE.MAC. The token is
// the MAC's key, so a session holds at every projector that has the token,
// outlasts a restart, and ends when the token changes.
type sessions struct {
	mu sync.Mutex
	// ended holds those that were signed out of, each until it has expired anyway.
	ended map[string]time.Time
}

func seal(token, claim string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("paystate console session " + claim))
	return claim + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s *sessions) start(token string, now time.Time) string {
	return seal(token, fmt.Sprintf("%d.%s", now.Add(sessionLife).Unix(), rand.Text()))
}

func (s *sessions) valid(session string, cfg config.API, now time.Time) bool {
	parts := strings.Split(session, ".")
	expiry, err := strconv.ParseInt(parts[0], 10, 64)
	if err != nil || len(parts) != 3 || now.Unix() >= expiry {
		return false
	}
	sealedBy := func(token config.Secret) bool {
		return token.IsSet() && hmac.Equal([]byte(session), []byte(seal(token.Reveal(), parts[0]+"."+parts[1])))
	}
	if !sealedBy(cfg.ReadToken) && !sealedBy(cfg.AdminToken) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ended := s.ended[session]
	return !ended
}

// end takes a valid session, so that only a holder of a token can grow the set.
func (s *sessions) end(session string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended == nil {
		s.ended = map[string]time.Time{}
	}
	maps.DeleteFunc(s.ended, func(_ string, until time.Time) bool { return now.After(until) })
	s.ended[session] = now.Add(sessionLife)
}
