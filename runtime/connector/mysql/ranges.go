package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"freshet.dev/freshet/runtime/connector/mirror"
)

const (
	// rangesInSpan is how many ranges a span is cut to hold. They are read one after the other, and spans side by side.
	rangesInSpan = 8
	// leastRowBytes bounds the rows of a range.
	leastRowBytes = 32
	// mostTouchBytes bounds what one task remembers of the stream. Past it the task is made again.
	mostTouchBytes = 4 << 20
)

// errEnough ends a read that has outgrown its memory. What it has read counts.
var errEnough = errors.New("the range is full")

// span is the keys after Lo, up to and with Hi, in the order of the table's index. Each bound has a literal for each of
// the key's columns, or none for the table's end.
type span struct {
	Lo []string `json:"lo,omitempty"`
	Hi []string `json:"hi,omitempty"`
	// Short says that a span without Hi has too few rows to be cut.
	Short bool `json:"short,omitempty"`
}

// touches has the keys that the stream has written, where a task's snapshot may not show that.
type touches struct {
	keys  map[string]bool
	bytes int
}

func (o *output) touch(by *transaction, key []byte) {
	const bytesInMap = 48
	for _, t := range o.copy.tasks {
		if taken := t.snapshot.Load(); t.touches == nil || taken != nil && taken.sees(by) || t.touches.keys[string(key)] {
			continue
		}
		t.touches.keys[string(key)] = true
		if t.touches.bytes += len(key) + bytesInMap; t.touches.bytes > mostTouchBytes {
			o.dropTasks()
			return
		}
	}
}

// beyond returns the condition for the keys after a bound or, with after false, for all others. It spells the comparison
// out, since neither server reads a range of an index for one of rows.
func (o *output) beyond(bound []string, after bool) string {
	if bound == nil {
		return "TRUE"
	}
	var either []string
	equal := ""
	for i, part := range o.shape.Key.Parts {
		name, sign := quoteName(part.Column), " < "
		if after != part.Descending {
			sign = " > "
		}
		either = append(either, equal+name+sign+bound[i])
		equal += name + " = " + bound[i] + " AND "
	}
	if !after {
		either = append(either, strings.TrimSuffix(equal, " AND "))
	}
	return "(" + strings.Join(either, " OR ") + ")"
}

// within ends a query of a span's rows in order.
func (o *output) within(s span) string {
	var order []string
	for _, part := range o.shape.Key.Parts {
		if order = append(order, quoteName(part.Column)); part.Descending {
			order[len(order)-1] += " DESC"
		}
	}
	return " WHERE " + o.beyond(s.Lo, true) + " AND " + o.beyond(s.Hi, false) + " ORDER BY " + strings.Join(order, ", ")
}

// spanTask works on the first span that no task has. The last one is cut while there are too few to keep all workers busy.
func (c *copier) spanTask(o *output) *task {
	if o.copy.rowBytes == 0 {
		o.copy.rowBytes = max(int(o.offered.upstream.rowBytes), 4*leastRowBytes)
	}
	todo, pace := o.progress.Todo, o.copy.pacer.Pace()
	limit := mirror.RowsAtOnce(pace, c.source.tuning.rangeBytes/o.copy.rowBytes)
	for _, s := range slices.Backward(todo) {
		// A table's first range shows whether it is worth cutting.
		cuttable := s.Lo != nil && s.Hi == nil && !s.Short && pace.RowsPerSecond == 0
		switch {
		case slices.ContainsFunc(o.copy.tasks, func(t *task) bool { return t.span == s }):
		case !cuttable:
			return c.rangeTask(o, s, limit)
		case len(todo) <= mirror.CopyConnections+1:
			return c.cutTask(o, s, rangesInSpan*limit)
		}
	}
	return nil
}

// cutTask asks the server for the key that ends a span's first rows.
func (c *copier) cutTask(o *output, s *span, rows int) *task {
	var list, bound []string
	for _, column := range o.Schema.Key {
		list = append(list, o.columns[column].selected())
	}
	sql := fmt.Sprintf("SELECT %s FROM %s%s LIMIT 1 OFFSET %d", strings.Join(list, ", "), o.shape.quoted(), o.within(*s), rows-2)
	t := &task{span: s}
	t.snapshot.Store(&snapshot{}) // Any key will do, so there is nothing to wait for.
	t.run = func(ctx context.Context, on *session) error {
		return on.scan(ctx, sql, func(values []protocol.FieldValue) error {
			for i, column := range o.Schema.Key {
				bound = append(bound, o.columns[column].literal(textOf(&values[i])))
			}
			return nil
		})
	}
	t.land = func() error {
		if s.Short = bound == nil; !s.Short {
			s.Hi, o.progress.Todo = bound, append(o.progress.Todo, &span{Lo: bound})
		}
		return nil
	}
	return t
}

// rangeTask copies the first rows of a span.
func (c *copier) rangeTask(o *output, s *span, limit int) *task {
	o.copy.pacer.Charge(limit)
	t, sql := &task{span: s, touches: &touches{keys: map[string]bool{}}}, fmt.Sprintf("%s%s LIMIT %d", o.selectAll(), o.within(*s), limit)
	// last stays nil if the span has no more rows.
	var last []string
	b := o.newBatch()
	t.run = func(ctx context.Context, on *session) error {
		if err := c.begin(ctx, on, t); err != nil {
			return err
		}
		defer b.seal(o)
		return on.scan(ctx, sql, func(values []protocol.FieldValue) error {
			if b.add(o, values); b.rows < limit && b.bytes < 4*c.source.tuning.rangeBytes {
				return nil
			}
			for _, column := range o.Schema.Key {
				last = append(last, o.columns[column].literal(textOf(&values[column])))
			}
			if b.rows < limit {
				return errEnough
			}
			return nil
		})
	}
	t.land = func() error {
		if o.copy.pacer.Charge(b.rows - limit); b.rows > 0 {
			o.copy.rowBytes = max(b.bytes/b.rows, leastRowBytes)
		}
		if s.Lo = last; last == nil {
			o.progress.Todo = slices.DeleteFunc(o.progress.Todo, func(other *span) bool { return other == s })
		}
		err := o.store(b, t.touches.keys)
		if err == nil && len(o.progress.Todo) == 0 {
			o.complete()
		}
		return err
	}
	return t
}
