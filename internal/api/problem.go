package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/importer"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/internal/wire"
)

// huma takes its type of error from this variable alone.
func init() { huma.NewError = refusal }

// refusal words what huma finds wrong with a request as the API's other problems are.
func refusal(status int, message string, errs ...error) huma.StatusError {
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	var faults []string
	for _, err := range errs {
		detail, ok := errors.AsType[*huma.ErrorDetail](err)
		if !ok {
			faults = append(faults, fmt.Sprintf("%s: %v", message, err))
		} else if name, inQuery := strings.CutPrefix(detail.Location, "query."); inQuery && detail.Value != "" {
			faults = append(faults, fmt.Sprintf("%s: %s, not %q", name, detail.Message, fmt.Sprint(detail.Value)))
		} else {
			faults = append(faults, name+": "+detail.Message)
		}
	}
	if len(faults) > 0 {
		message = strings.Join(faults, "; ")
	}
	if status == http.StatusUnsupportedMediaType {
		message += "; send `Content-Type: application/json`"
	}
	return answers.Fail(status, "%s", message)
}

// statuses are those of the errors that only an operator's call can meet.
var statuses = map[error]int{
	importer.ErrFile:       http.StatusBadRequest,
	rejected.ErrRoute:      http.StatusBadRequest,
	subscriber.ErrInvalid:  http.StatusBadRequest,
	subscriber.ErrNotFound: http.StatusNotFound,
	push.ErrNotFound:       http.StatusNotFound,
	subscriber.ErrExists:   http.StatusConflict,
	projector.ErrNoRoom:    http.StatusInsufficientStorage,
}

// problem returns err as the caller is told it, and logs a fault of our own.
func (s *server) problem(operation string, err error) *wire.Problem {
	for known, status := range statuses {
		if errors.Is(err, known) {
			return answers.Fail(status, "%v", err)
		}
	}
	p := answers.Problem(err)
	if p.Status == http.StatusInternalServerError && !s.Conn.NC.IsConnected() {
		return answers.Problem(answers.LogFailed(err))
	} else if p.Status == http.StatusInternalServerError {
		s.Log.Error().Err(err).Str("operation", operation).Msg("a call failed")
	}
	return p
}

func problemHeaders(p *wire.Problem) http.Header {
	if p.Status == http.StatusServiceUnavailable {
		return http.Header{"Retry-After": {"5"}}
	}
	return nil
}

// WriteProblem answers with a problem document.
func WriteProblem(w http.ResponseWriter, p *wire.Problem) {
	for name, values := range problemHeaders(p) {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = encode(w, p) // a client that left needs no answer
}

// unknown answers a request that no route takes.
func (s *server) unknown(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		probe := *r
		probe.Method = method
		if _, pattern := s.mux.Handler(&probe); strings.HasPrefix(pattern, method+" ") {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		WriteProblem(w, answers.Fail(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method))
		return
	}
	kinds := strings.ReplaceAll(strings.Trim(fmt.Sprint(fact.Kinds), "[]"), " ", ", ")
	WriteProblem(w, answers.Fail(http.StatusNotFound,
		"there is no %s; %s lists the calls. A resource is at /v1/KIND/SOURCE/ID, with its id percent-encoded, where KIND is one of %s",
		r.URL.EscapedPath(), documentPath, kinds))
}
