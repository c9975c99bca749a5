package apptest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/wire"
)

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Call makes a request of the API. An empty token or body is left out.
func (p *Product) Call(token, method, target, body string) Reply {
	p.t.Helper()
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return p.send(method, p.API+target, header, strings.NewReader(body))
}

// Get decodes the answer to a query into out, and fails the test on any status but 200.
func (p *Product) Get(target string, out any) {
	p.t.Helper()
	reply := p.Call(ReadToken, http.MethodGet, target, "")
	if reply.Status != http.StatusOK {
		p.t.Fatalf("GET %s: %d %s", target, reply.Status, reply.Body)
	}
	if err := json.Unmarshal(reply.Body, out); err != nil {
		p.t.Fatalf("GET %s: %v in %s", target, err, reply.Body)
	}
}

// Post signs a body as the provider would, with any secret, and posts it to a source's URL.
func (p *Product) Post(source, provider, secret string, body []byte) Reply {
	p.t.Helper()
	signer, known := registry.Get(provider)
	if !known {
		p.t.Fatalf("no provider %q; is source %s configured?", provider, source)
	}
	return p.send(http.MethodPost, p.Ingest+"/webhooks/"+source, signer.Sign(body, secret, time.Now()), bytes.NewReader(body))
}

// Deliver posts webhooks with the source's first secret, waits until they are
// projected, and returns the log's sequence of the last.
func (p *Product) Deliver(source string, bodies ...[]byte) (seq uint64) {
	p.t.Helper()
	settings := p.Config.Current().Sources[source]
	for _, body := range bodies {
		reply := p.Post(source, settings.Provider, settings.Secrets[0].Reveal(), body)
		if reply.Status != http.StatusOK {
			p.t.Fatalf("a signed webhook got %d %s", reply.Status, reply.Body)
		}
		seq, _ = strconv.ParseUint(reply.Header.Get("Paystate-Seq"), 10, 64) // zero without the header
	}
	p.Settle()
	return seq
}

// Settle waits until the whole log is projected, and no rebuild is under way.
func (p *Product) Settle() {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		var status wire.Status
		if p.Get("/v1/status", &status); status.ProjectedSeq == status.LogSeq && status.Rebuild == nil && status.Unavailable == "" {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("the projector did not catch up: %+v", status)
		}
	}
}

func (p *Product) send(method, url string, header http.Header, body io.Reader) Reply {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), method, url, body)
	if err != nil {
		p.t.Fatal(err)
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	text, err := io.ReadAll(response.Body)
	if err != nil {
		p.t.Fatalf("%s %s: %v", method, url, err)
	}
	return Reply{response.StatusCode, response.Header, text}
}
