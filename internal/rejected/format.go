package rejected

import (
	"math/bits"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
)

// A delivery is one message with its body untouched, on the subject
//
//	paystate.rejected.<name>.<signed or unverified>.<weight>
//
// The server counts messages by subject, so the weights give each lane's size
// in one request, whoever wrote to it.
const (
	allSubjects = broker.RejectedPrefix + ">"

	// The headers hold text that the sender chose, so each is escaped.
	sourceHeader    = "Paystate-Sent-To"
	receivedHeader  = "Paystate-Received-At"
	signatureHeader = "Paystate-Signature-Headers"

	maxNameBytes      = 128
	maxSignatureBytes = 1024
	// overhead covers a message's subject, the names of its headers, and what
	// publishing and the server's store add.
	overhead = 400
	// weightBits is the precision of a weight, which bounds a lane's subjects.
	weightBits = 4
)

// lane is a queue within the stream, from which the oldest deliveries are dropped.
type lane struct {
	name string
	// signed lanes hold what the secret of the source called name really signed.
	signed bool
}

func (l lane) prefix() string {
	if l.signed {
		return broker.RejectedPrefix + l.name + ".signed."
	}
	return broker.RejectedPrefix + l.name + ".unverified."
}

// laneName makes a name safe for a subject.
func laneName(source string) string {
	if config.ValidName(source) {
		return source
	}
	return Unknown
}

func parseSubject(subject string) (l lane, weight int64) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(subject, broker.RejectedPrefix), ".")
	kind, digits, _ := strings.Cut(rest, ".")
	weight, _ = strconv.ParseInt(digits, 10, 32) // zero on a subject that is not ours
	return lane{name: name, signed: kind == "signed"}, weight
}

// message is a delivery that is ready to be stored.
type message struct {
	Delivery
	stored nats.Header
	// weight is no less than the room it takes.
	weight int64
}

func encode(d Delivery) message {
	signature := url.Values{}
	for _, p := range providers() {
		for _, name := range p.SignatureHeaders() {
			if value := d.Header.Get(name); value != "" {
				signature.Set(name, clip(value, maxSignatureBytes))
			}
		}
	}
	m := message{Delivery: d, stored: nats.Header{
		sourceHeader:    {url.QueryEscape(clip(d.Source, maxNameBytes))},
		receivedHeader:  {d.ReceivedAt.UTC().Format(time.RFC3339Nano)},
		signatureHeader: {signature.Encode()},
	}}
	size := overhead + len(d.Body)
	for _, values := range m.stored {
		size += len(values[0])
	}
	step := 1 << (bits.Len(uint(size)) - weightBits)
	m.weight = int64((size + step - 1) / step * step)
	return m
}

func (m message) in(l lane) *nats.Msg {
	return &nats.Msg{Subject: l.prefix() + strconv.FormatInt(m.weight, 10), Header: m.stored, Data: m.Body}
}

// stored is a delivery that was read back.
type stored struct {
	Delivery
	seq  uint64
	lane lane
}

// decode takes what it can read. A delivery with a part missing does not verify.
func decode(msg *jetstream.RawStreamMsg) stored {
	d := stored{seq: msg.Sequence, Delivery: Delivery{Header: http.Header{}, Body: msg.Data}}
	d.lane, _ = parseSubject(msg.Subject)
	d.Source, _ = url.QueryUnescape(msg.Header.Get(sourceHeader))
	d.ReceivedAt, _ = time.Parse(time.RFC3339Nano, msg.Header.Get(receivedHeader))
	signature, _ := url.ParseQuery(msg.Header.Get(signatureHeader))
	for name := range signature {
		d.Header.Set(name, signature.Get(name))
	}
	return d
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "\uFFFD")
}
