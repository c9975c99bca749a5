package api_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func TestErasureReachesLinksAndNotes(t *testing.T) {
	p := apptest.Start(t, shop)
	for _, who := range []string{"ada", "bob"} {
		p.Deliver("shop", intent("pi_"+who, "succeeded", 1, `"customer":"cus_`+who+`","receipt_email":"`+who+`@example.com"`), dispute("pi_"+who, 2))
		p.Settle()
		post[wire.Written](t, p, "/v1/links", `{"source":"shop","customer":"cus_`+who+`","user":"`+who+`@example.org"}`)
		post[wire.Items[projections.Item]](t, p, "/v1/attention/dismiss", `{"kind":"payments","source":"shop","id":"pi_`+who+`","note":"rang `+who+`"}`)
	}
	check := func(when string) {
		t.Helper()
		notes := map[string]string{}
		for _, item := range get[wire.Page[projections.Item]](p, "/v1/attention?dismissed=true").Items {
			notes[item.ID] = item.Note
		}
		want(t, when+", the notes", notes["pi_ada"]+" and "+notes["pi_bob"], "(erased) and rang bob")
		want(t, when+", ada's access", get[access.Answer](p, "/v1/access?user=ada@example.org").Granted, false)
		want(t, when+", bob's access", get[access.Answer](p, "/v1/access?user=bob@example.org").Granted, true)
		_ = filepath.WalkDir(p.DataDir, func(path string, _ fs.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("ada@")) || bytes.Contains(text, []byte("rang ada")) {
				t.Errorf("%s, %s still has it", when, path)
			}
			return nil
		})
	}
	run[wire.None, wire.Erased](t, p, "/v1/erase", `{"source":"shop","customer":"cus_ada"}`)
	check("after erasure")
	wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/links", `{"source":"shop","customer":"cus_ada","user":"7"}`), http.StatusConflict, "erased")
	run[projections.Difference, wire.Replayed](t, p, "/v1/replay", "")
	check("after a replay")
	p.Stop()
	if err := os.Remove(filepath.Join(p.DataDir, projections.FileName)); err != nil {
		t.Fatal(err)
	}
	p.Start()
	check("after losing the database")
}
