package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/httpserve"
)

// Role is what a token allows. Each allows all that those before it do.
type Role int

// The roles.
const (
	Nobody Role = iota
	Reader
	Admin
)

// RoleOf returns what a token allows, in a time that tells nothing of the right ones.
func RoleOf(cfg config.API, token string) Role {
	given := sha256.Sum256([]byte(token))
	is := func(secret config.Secret) bool {
		want := sha256.Sum256([]byte(secret.Reveal()))
		return subtle.ConstantTimeCompare(given[:], want[:]) == 1 && secret.IsSet()
	}
	switch admin, reader := is(cfg.AdminToken), is(cfg.ReadToken); {
	case admin:
		return Admin
	case reader:
		return Reader
	}
	return Nobody
}

// admit reports whether the request's token has the role, and answers if not.
func (s *server) admit(w http.ResponseWriter, r *http.Request, need Role) bool {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	role := Nobody
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		role = RoleOf(s.Config().API, strings.TrimSpace(token))
	}
	switch {
	case role == Nobody:
		w.Header().Set("WWW-Authenticate", "Bearer")
		WriteProblem(w, answers.Fail(http.StatusUnauthorized,
			"the token is missing or wrong; send `Authorization: Bearer TOKEN` with api.read_token or api.admin_token, which by default are in %s and %s in the data directory",
			config.ReadTokenFile, config.AdminTokenFile))
	case role < need:
		WriteProblem(w, answers.Fail(http.StatusForbidden, "the read token is for queries only; use the admin token"))
	default:
		httpserve.Trust(r.Context())
		return true
	}
	return false
}

// checkQuery refuses whatever would otherwise leave a filter out unnoticed.
func checkQuery(rawQuery string, declared []*huma.Param) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return answers.Invalid("query", "%v; percent-encode each value", err)
	}
	for name, values := range query {
		i := slices.IndexFunc(declared, func(p *huma.Param) bool { return p.In == "query" && p.Name == name })
		switch {
		case i < 0:
			return answers.Fail(http.StatusBadRequest, "unknown parameter %q; this call takes %s", name, queryNames(declared))
		case len(values) > 1 && declared[i].Schema.Type == huma.TypeArray:
			return answers.Invalid(name, "given %d times; give it once, with commas between its values", len(values))
		case len(values) > 1:
			return answers.Invalid(name, "given %d times; it takes one value", len(values))
		// An empty cursor is the natural start of a loop, and hides nothing.
		case strings.TrimSpace(values[0]) == "" && name != "cursor" && name != "after":
			return answers.Invalid(name, "the value is empty; give one, or leave the parameter out")
		}
	}
	return nil
}

// checkNoBody refuses parameters that were put in the body, where a dry run
// would be overlooked. An empty object holds none.
func checkNoBody(body io.Reader, declared []*huma.Param) error {
	start, _ := io.ReadAll(io.LimitReader(body, 16)) // a caller that left needs no answer
	if text := strings.TrimSpace(string(start)); text != "" && text != "{}" && text != "null" {
		return answers.Invalid("body", "this call takes none; its parameters, which go in the URL, are: %s", queryNames(declared))
	}
	return nil
}

func queryNames(declared []*huma.Param) string {
	var names []string
	for _, p := range declared {
		if p.In == "query" {
			names = append(names, p.Name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
