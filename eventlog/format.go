package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"
)

// Header is the message header that holds all of a record but its source,
// which is in the subject, and its body:
//
//	version;id;origin;provider;type;event id;received at;as of;replaces
//
// It is one header because each costs the server and every reader a parse.
const Header = "Paystate-Record"

// FormatVersion is the version of the records this release writes, and the
// newest that it reads.
const FormatVersion = 1

// MaxBody bounds a record's body.
const MaxBody = 2 << 20

const (
	headerFields = 9
	// maxText bounds an event's id and type, which the sender chooses.
	maxText = 512
	// envelopeBytes is ample for the headers that publishing adds.
	envelopeBytes = 256
)

// encode returns the message that stores r. The message shares r's body.
func (l *Log) encode(r Record) (*nats.Msg, error) {
	if !isWord(r.Source) {
		return nil, fmt.Errorf("%q cannot name a source; use letters, digits, _ and -", r.Source)
	}
	if r.ID.IsZero() {
		r.ID = ulid.Make()
	}
	if r.ReceivedAt.IsZero() {
		r.ReceivedAt = time.Now()
	}
	header, err := appendHeader(make([]byte, 0, 256), r)
	if err != nil {
		return nil, fmt.Errorf("encode a record: %w", err)
	}
	if len(r.Body) > MaxBody {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d", len(r.Body), MaxBody)
	}
	// Checked here so that one record cannot fail the batch it would share.
	if limit := l.js.Conn().MaxPayload(); limit > 0 && int64(len(header)+len(r.Body)+envelopeBytes) > limit {
		return nil, fmt.Errorf("a record of %d bytes is over the NATS server's limit; set max_payload: 8MB there", len(r.Body))
	}
	return &nats.Msg{Subject: l.subjects.of(r.Source, r.Type), Header: nats.Header{Header: {string(header)}}, Data: r.Body}, nil
}

func appendHeader(b []byte, r Record) ([]byte, error) {
	b = strconv.AppendInt(b, FormatVersion, 10)
	for _, text := range [...]string{r.ID.String(), string(r.Origin), r.Provider, r.Type, r.EventID} {
		b = append(append(b, ';'), url.QueryEscape(clip(text))...)
	}
	for _, t := range [...]time.Time{r.ReceivedAt, r.AsOf} {
		if b = append(b, ';'); t.IsZero() {
			continue
		}
		var err error
		if b, err = t.UTC().AppendText(b); err != nil {
			return nil, err
		}
	}
	if b = append(b, ';'); r.Replaces != 0 {
		b = strconv.AppendUint(b, r.Replaces, 10)
	}
	return b, nil
}

// clip shortens text to maxText, and keeps different texts different.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	digest := fmt.Sprintf("~%016x", xxhash.Sum64String(text))
	return strings.ToValidUTF8(text[:maxText-len(digest)], "") + digest
}

// Decode returns the record in a message of the log's stream, or [ErrFormat].
// It is for services that consume the stream themselves.
func Decode(seq uint64, subject string, header nats.Header, body []byte) (Record, error) {
	var fields [headerFields]string
	rest, complete := header.Get(Header), true
	for i := range headerFields - 1 {
		fields[i], rest, complete = strings.Cut(rest, ";")
	}
	fields[headerFields-1] = rest

	version, _ := strconv.Atoi(fields[0]) // zero when it is no number
	if version > FormatVersion {
		return Record{}, fmt.Errorf("%w: record %d has format %d, and this release reads up to %d; upgrade paystate",
			ErrFormat, seq, version, FormatVersion)
	}
	r := Record{Seq: seq, Source: sourceOf(subject), Body: body}
	if err := r.parse(fields); err != nil || version < 1 || !complete {
		return Record{}, fmt.Errorf("%w: message %d of %s has no valid %s header; let only paystate publish to %s>",
			ErrFormat, seq, Stream, Header, subjectPrefix)
	}
	return r, nil
}

func (r *Record) parse(f [headerFields]string) error {
	var errs [headerFields]error
	var origin string
	r.ID, errs[1] = ulid.ParseStrict(f[1])
	origin, errs[2] = url.QueryUnescape(f[2])
	r.Origin = Origin(origin)
	r.Provider, errs[3] = url.QueryUnescape(f[3])
	r.Type, errs[4] = url.QueryUnescape(f[4])
	r.EventID, errs[5] = url.QueryUnescape(f[5])
	r.ReceivedAt, errs[6] = time.Parse(time.RFC3339Nano, f[6])
	if f[7] != "" {
		r.AsOf, errs[7] = time.Parse(time.RFC3339Nano, f[7])
	}
	r.Replaces, errs[8] = strconv.ParseUint(cmp.Or(f[8], "0"), 10, 64)
	return errors.Join(errs[:]...)
}
