package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// opaque is the schema of a file that is not JSON.
var opaque = &huma.Schema{Type: huma.TypeString}

func (s *server) addQueries() {
	for _, kind := range fact.Kinds {
		s.addKind(kind)
	}
	route(s, wire.Access, s.Access)
	route(s, wire.Paid, s.Paid)
	route(s, wire.Attention, s.Attention)
	route(s, wire.Search, s.Search)
	route(s, wire.GetCustomer, s.Overview)
	route(s, wire.GetEvent, s.Event)
	route(s, wire.GetRecord, s.Record)
	route(s, wire.Changes, s.Changes)
	route(s, wire.GetStatus, s.status)
	route(s, wire.Report, s.Report)
	download(s, wire.ReportTable, map[string]*huma.Schema{csvType: opaque}, s.reportTable)
	download(s, wire.ReportLines, map[string]*huma.Schema{csvType: opaque, linesType: s.schema(reflect.TypeFor[report.Line]())}, s.reportLines)
}

func (s *server) addKind(kind fact.Kind) {
	one := s.schema(reflect.TypeOf(resource.NewView(kind)))
	page := &huma.Schema{Type: huma.TypeObject, Required: []string{"items", "next_cursor"}, Properties: map[string]*huma.Schema{
		"items":       {Type: huma.TypeArray, Items: one},
		"next_cursor": {Type: huma.TypeString, Nullable: true},
	}}
	routeAs(s, wire.List(kind), page, func(ctx context.Context, q wire.ListQuery) (wire.Page[json.RawMessage], error) {
		return s.List(ctx, kind, q)
	})
	routeAs(s, wire.Get(kind), one, func(ctx context.Context, q wire.GetQuery) (json.RawMessage, error) {
		return s.Get(ctx, kind, q)
	})
	route(s, wire.History(kind), func(ctx context.Context, ref wire.Ref) (wire.Items[projections.HistoryItem], error) {
		return s.History(ctx, kind, ref)
	})
	download(s, wire.Export(kind), map[string]*huma.Schema{csvType: opaque, linesType: one}, func(ctx context.Context, q wire.ExportQuery, f file) error {
		lines, cursor, err := s.Export(ctx, kind, q.Filter)
		if err != nil {
			return err
		}
		f.header.Set(wire.CursorHeader, cursor)
		return f.table(string(kind), q.Format, resource.Fields(kind), lines)
	})
}

// table writes JSON Lines as they are or as CSV, and closes them.
func (f file) table(name, format string, columns []string, lines io.ReadCloser) error {
	defer func() { _ = lines.Close() }() // it was only read
	if format == wire.JSONLines {
		f.name(name+".jsonl", linesType)
		_, err := io.Copy(f, lines)
		return err
	}
	f.name(name+".csv", csvType)
	return writeCSV(f, columns, lines)
}

func (s *server) reportLines(ctx context.Context, q wire.ReportLinesQuery, f file) error {
	lines, err := s.ReportLines(ctx, q.ReportQuery)
	if err != nil {
		return err
	}
	return f.table("report-lines", q.Format, resource.FieldsOf(reflect.TypeFor[report.Line]()), lines)
}

func (s *server) reportTable(ctx context.Context, q wire.ReportTableQuery, f file) error {
	r, err := s.Report(ctx, q.ReportQuery)
	switch {
	case err != nil:
		return err
	case q.Table == "subscriptions":
		return writeRows(f, "report-subscriptions", r.Subscriptions)
	case q.Table == "unpriced":
		return writeRows(f, "report-unpriced", r.Unpriced)
	}
	return writeRows(f, "report", slices.Concat(r.Money, r.Undated))
}

func writeRows[T any](f file, name string, rows []T) error {
	var lines bytes.Buffer
	for _, row := range rows {
		if err := encode(&lines, row); err != nil {
			return err
		}
	}
	return f.table(name, wire.CSV, resource.FieldsOf(reflect.TypeFor[T]()), io.NopCloser(&lines))
}
