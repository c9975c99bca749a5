package term

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Table is columns with no borders, so that grep and cut work on it.
type Table struct {
	header  []string
	rows    []table.Row
	columns map[string]table.ColumnConfig
}

// NewTable returns a table with these headings. With none, it has no header.
func NewTable(header ...string) *Table {
	return &Table{header: header, columns: map[string]table.ColumnConfig{}}
}

// Right aligns columns of numbers.
func (t *Table) Right(names ...string) *Table {
	for _, name := range names {
		t.columns[name] = table.ColumnConfig{Align: text.AlignRight, AlignHeader: text.AlignRight}
	}
	return t
}

// Wrap breaks the lines of columns of prose.
func (t *Table) Wrap(width int, names ...string) *Table {
	for _, name := range names {
		t.columns[name] = table.ColumnConfig{WidthMax: width, WidthMaxEnforcer: text.WrapSoft}
	}
	return t
}

// Lines is a cell of several lines.
type Lines []string

// Row adds a row of cells, each shown by [Text].
func (t *Table) Row(cells ...any) *Table {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		lines, ok := cell.(Lines)
		if !ok {
			lines = Lines{Text(cell)}
		}
		safe := make([]string, len(lines))
		for j, line := range lines {
			safe[j] = Safe(line)
		}
		row[i] = strings.Join(safe, "\n")
	}
	t.rows = append(t.rows, row)
	return t
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Table writes t, unless it has no rows.
func (p *Printer) Table(t *Table) {
	if t.Len() == 0 {
		return
	}
	w := table.NewWriter()
	w.Style().Options = table.OptionsNoBordersAndSeparators
	w.Style().Box.PaddingLeft, w.Style().Box.PaddingRight = "", "  "
	w.SuppressTrailingSpaces()
	var (
		header  table.Row
		columns []table.ColumnConfig
	)
	for i, name := range t.header {
		column := t.columns[name]
		column.Number = i + 1
		header, columns = append(header, name), append(columns, column)
	}
	if header != nil {
		w.AppendHeader(header)
	}
	w.SetColumnConfigs(columns)
	w.AppendRows(t.rows)
	p.write(w.Render() + "\n")
}
