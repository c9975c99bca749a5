package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

var errNotObject = errors.New("not a JSON object; give one webhook body a line, or a JSON array of them, or --kind for a CSV table")

func (j *job) readBodies(file splitter) error {
	for {
		p, err := file.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Lines copied out of an array keep their commas.
		body := bytes.TrimSuffix(bytes.TrimSpace(p.text), []byte(","))
		switch fault := p.check(); {
		case fault != nil:
			err = j.refuse(p.line, fault)
		case len(body) == 0:
		case body[0] != '{':
			err = j.refuse(p.line, errNotObject)
		default:
			record := eventlog.Record{Source: j.source.Name, Provider: j.adapter.Name(), Body: bytes.Clone(body)}
			record.EventID, record.Type = j.adapter.Envelope(body)
			err = j.keep(p.line, record)
		}
		if err != nil {
			return err
		}
	}
}

// unreadable says why a record gave no facts.
func unreadable(record eventlog.Record, event fact.Event) error {
	if !record.AsOf.IsZero() {
		return errors.New(event.Detail)
	}
	var value json.RawMessage
	if err := json.Unmarshal(record.Body, &value); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	return fmt.Errorf("not a webhook body of %s: %s", record.Provider, event.Detail)
}
