package api

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/paystate/paystate/internal/wire"
)

const (
	jsonType  = "application/json"
	linesType = "application/jsonl"
	csvType   = "text/csv; charset=utf-8"
)

// operation returns the endpoint as huma wants it, behind its token and the
// check of its query. content holds its answer's schemas by media type.
func (s *server) operation(e wire.Endpoint, content map[string]*huma.Schema) huma.Operation {
	need, tag := Reader, "queries"
	if e.Admin {
		need, tag = Admin, "operations (admin token)"
	}
	ok := &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{}}
	for mediaType, schema := range content {
		ok.Content[mediaType] = &huma.MediaType{Schema: schema}
	}
	guard := func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if !s.admit(w, r, need) {
			return
		}
		err := checkQuery(r.URL.RawQuery, ctx.Operation().Parameters)
		if err == nil && ctx.Operation().RequestBody == nil && e.ID != wire.Import.ID {
			err = checkNoBody(r.Body, ctx.Operation().Parameters)
		}
		if err == nil && e.Admin {
			err = s.Reach(r.Context()) // every operation needs the log, and some would wait for it without end
		}
		if err != nil {
			WriteProblem(w, s.problem(e.ID, err))
			return
		}
		next(ctx)
	}
	return huma.Operation{
		OperationID: e.ID, Method: e.Method, Path: e.Path, Summary: e.Summary, Tags: []string{tag},
		Responses: map[string]*huma.Response{"200": ok}, Middlewares: huma.Middlewares{guard},
	}
}

// route serves a call that answers with one JSON document.
func route[In, Out any](s *server, r wire.Route[In, Out], answer func(context.Context, In) (Out, error)) {
	routeAs(s, r, s.schema(reflect.TypeFor[Out]()), answer)
}

// routeAs is route for an answer that holds stored JSON, whose type tells nothing of it.
func routeAs[In, Out any](s *server, r wire.Route[In, Out], schema *huma.Schema, answer func(context.Context, In) (Out, error)) {
	op := s.operation(r.Endpoint, map[string]*huma.Schema{jsonType: schema})
	huma.Register(s.huma, op, func(ctx context.Context, in *In) (*wire.With[Out], error) {
		out, err := answer(ctx, *in)
		if err != nil {
			p := s.problem(r.ID, err)
			return nil, huma.ErrorWithHeaders(p, problemHeaders(p))
		}
		return &wire.With[Out]{Body: out}, nil
	})
}

// streamed serves a call that writes its own answer.
func streamed[In any](s *server, op huma.Operation, serve func(http.ResponseWriter, *http.Request, In)) {
	huma.Register(s.huma, op, func(_ context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			serve(w, r, *in)
		}}, nil
	})
}

func (s *server) schema(t reflect.Type) *huma.Schema {
	return s.huma.OpenAPI().Components.Schemas.Schema(t, true, "")
}

// qualified matches a named type, with its package's path, in the name of a type.
var qualified = regexp.MustCompile(`[\w./]+\.\w+`)

// schemaName puts the package before a type's name, since several have a
// Request or a Line, and the arguments of a generic type after it.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() == "" {
		return hint
	}
	var name string
	for _, part := range qualified.FindAllString(t.PkgPath()+"."+t.Name(), -1) {
		pkg, typ, _ := strings.Cut(path.Base(part), ".")
		if pkg != "wire" && !strings.HasPrefix(strings.ToLower(typ), pkg) {
			name += strings.ToUpper(pkg[:1]) + pkg[1:]
		}
		name += typ
	}
	return name
}
