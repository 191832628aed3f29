package operator

import (
	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/operator/accumulate"
	"freshet.dev/freshet/runtime/operator/keyset"
	"freshet.dev/freshet/runtime/plan"
)

const (
	// combineMemory bounds the table: beyond the processor's caches, a lookup costs more than it saves.
	combineMemory = 4 << 20
	// After each trial of so many rows, combining goes on only if it has at least halved them.
	combineTrial = 1 << 15
	// combinePause is how many rows are passed through before the next trial.
	combinePause = 64 * combineTrial
)

// combine is the first half of a split aggregate. It shrinks what crosses the exchange, and keeps nothing beyond an
// epoch. It groups by spelling, so that the second half still learns of each. plan.Aggregate.PartialTypes describes
// its output.
type combine struct {
	groupBy []int
	// passed lists the input columns of a row that is passed through.
	passed []int
	limit  int64
	groups groupTable
	output buffer

	trialRows, trialGroups, pausedRows int

	ids     []int32
	keys    keyset.Batch
	view    data.Chunk
	noState data.Vector
}

func newCombine(s *scope, n *plan.Node, out Emit) (*combine, error) {
	spec := n.Aggregate
	c := &combine{
		groupBy: spec.GroupBy, limit: combineMemory, output: newBuffer(n.Types, out),
		noState: data.Vector{Type: n.Types[len(n.Types)-1]},
	}
	if s.Memory > 0 {
		c.limit = min(c.limit, s.Memory)
		s.Spare.add(s.Memory - c.limit)
	}
	c.passed = append(c.passed, spec.GroupBy...)
	for _, call := range spec.Calls {
		c.passed = append(c.passed, call.Args...)
		if isCountOfRows(call) {
			c.groups.calls = append(c.groups.calls, groupCall{})
			continue
		}
		accumulator, err := accumulate.New(call, nil)
		if err != nil {
			return nil, err
		}
		c.groups.calls = append(c.groups.calls, groupCall{Accumulator: accumulator, args: call.Args})
	}
	return c, nil
}

func isCountOfRows(call plan.AggregateCall) bool {
	return call.Func == "count" && len(call.ArgTypes) == 0
}

func (c *combine) push(in *data.Chunk) error {
	if c.pausedRows > 0 {
		c.pausedRows -= in.Len()
		return c.passThrough(in)
	}
	known := c.groups.keys.Len()
	c.keys.Reset()
	for row := range in.Len() {
		c.keys.Bytes = appendValues(c.keys.Bytes, in, c.groupBy, row)
		c.keys.End()
	}
	c.ids = c.groups.keys.AddAll(&c.keys, c.ids)
	c.groups.grow()
	if err := c.groups.add(c.ids, in.Columns, in.Weights); err != nil {
		return err
	}
	c.judge(in.Len(), c.groups.keys.Len()-known)
	// Rows that pass through must not overtake the ones in the table.
	if c.pausedRows > 0 || c.groups.size() > c.limit {
		return c.flush()
	}
	return nil
}

// judge pauses combining if it does not pay.
func (c *combine) judge(rows, newGroups int) {
	c.trialRows, c.trialGroups = c.trialRows+rows, c.trialGroups+newGroups
	if c.trialRows < combineTrial {
		return
	}
	if 2*c.trialGroups > c.trialRows {
		c.pausedRows = combinePause
	}
	c.trialRows, c.trialGroups = 0, 0
}

// passThrough copies no value.
func (c *combine) passThrough(in *data.Chunk) error {
	for c.noState.Len() < in.Len() {
		c.noState.AppendNull()
	}
	c.noState.Truncate(in.Len())
	c.view.Project(in, c.passed)
	c.view.Columns = append(c.view.Columns, c.noState)
	return c.output.out(&c.view)
}

func (c *combine) endEpoch(data.Barrier) error { return c.flush() }

func (c *combine) flush() error {
	columns := c.output.Columns
	keys, args, state := columns[:len(c.groupBy)], columns[len(c.groupBy):len(c.passed)], &columns[len(c.passed)]
	for group := range int32(c.groups.keys.Len()) {
		if err := readValues(c.groups.keys.Key(group), keys); err != nil {
			return err
		}
		for i := range args {
			args[i].AppendNull()
		}
		state.Bytes = c.groups.appendState(state.Bytes, group)
		state.EndRow()
		if err := c.output.endRow(1); err != nil {
			return err
		}
	}
	c.groups.reset()
	return c.output.flush()
}
