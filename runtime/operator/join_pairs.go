package operator

import (
	"slices"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/expr"
	"freshet.dev/freshet/runtime/plan"
)

// joinPairs turns pairs of rows with equal keys into a join's output, a chunk's worth at a time: it tries the
// condition, counts each row's matches, and pads the rows that have none. A join that only tests for a match yields
// no pairs, but left rows alone.
type joinPairs struct {
	scope     *scope
	kind      plan.JoinKind
	sides     [2]*joinSide
	condition *expr.Evaluator
	failures  expr.Failures
	output    []int
	// needed marks the columns that the output or the condition reads.
	needed []bool

	// The chunk in hand, the side that it came from, and its changes.
	chunk   *data.Chunk
	side    int
	changes []joinChange

	// Each waiting pair is a change, its row in the chunk, and a row in the other side's cache, which has an id there
	// unless that side is packed.
	pairChanges, pairRows, pairIDs []int32
	pairOthers                     []otherRow
	waitingBytes                   int
	// tried counts the waiting pairs whose condition is known.
	tried int

	// joined has the left columns and then the right ones. result is a view of it.
	joined  *data.Chunk
	result  data.Chunk
	matched selector
	padded  buffer
	// single has one row to decode into, with the columns of joined.
	single *data.Chunk
}

type otherRow struct {
	encoded []byte
	count   int64
}

func newJoinPairs(s *scope, n *plan.Node, sides [2]*joinSide, out Emit) (*joinPairs, error) {
	types := slices.Concat(n.Inputs[left].Types, n.Inputs[right].Types)
	p := &joinPairs{
		scope: s, kind: n.Join.Kind, sides: sides, output: n.Join.Output, needed: make([]bool, len(types)),
		joined: data.NewChunk(types), single: data.NewChunk(types),
		matched: newSelector(n.Types, out), padded: newBuffer(n.Types, out),
	}
	for column := range p.needed {
		p.needed[column] = slices.Contains(p.output, column)
	}
	if n.Join.Condition == nil {
		return p, nil
	}
	// The record of a pair that fails shows all its columns.
	for column := range p.needed {
		p.needed[column] = true
	}
	var err error
	p.failures = s.newFailures()
	p.condition, err = expr.CompileFilter(s.Context, s.bind(n.Join.Condition))
	return p, err
}

// span returns where a side's columns lie among the joined ones.
func (p *joinPairs) span(side int) (from, to int) {
	if side == left {
		return 0, p.sides[left].width
	}
	return p.sides[left].width, len(p.needed)
}

func (p *joinPairs) start(side int, c *data.Chunk, changes []joinChange) {
	p.side, p.chunk, p.changes = side, c, changes
}

// add notes a pair.
func (p *joinPairs) add(change, id int32) error {
	other := p.sides[1-p.side]
	p.pairIDs = append(p.pairIDs, id)
	return p.addRow(change, other.encoded(id), other.rows[id].count)
}

// addRow is add for a row that lies unchanged in a cache until the pairs are drained.
func (p *joinPairs) addRow(change int32, encoded []byte, count int64) error {
	p.pairChanges = append(p.pairChanges, change)
	p.pairRows = append(p.pairRows, p.changes[change].row)
	p.pairOthers = append(p.pairOthers, otherRow{encoded, count})
	p.waitingBytes += p.changes[change].size + len(encoded)
	if len(p.pairRows) >= data.ChunkRows || p.waitingBytes >= data.ChunkBytes {
		return p.drain()
	}
	return nil
}

// answered reports that a change needs no more pairs. A job must count them all, to know when the last one goes.
func (p *joinPairs) answered(change int32) bool {
	return p.scope.read && p.kind.Tests() && p.changes[change].matches > 0
}

// finish emits the rest of what the chunk in hand yields.
func (p *joinPairs) finish() error {
	if err := p.drain(); err != nil {
		return err
	}
	if p.sides[p.side].preserved {
		from, _ := p.span(p.side)
		for _, change := range p.changes {
			if change.weight == 0 {
				continue
			}
			if err := p.pad(from, p.chunk.Columns, int(change.row), change.matches > 0, change.weight); err != nil {
				return err
			}
		}
	}
	return p.padded.flush()
}

// drain handles the waiting pairs.
func (p *joinPairs) drain() error {
	if len(p.pairRows) == 0 {
		return nil
	}
	for _, step := range [...]func() error{p.scope.Context.Err, p.assemble, p.choose, p.countMatches} {
		if err := step(); err != nil {
			return err
		}
	}
	clear(p.pairOthers)
	p.pairChanges, p.pairRows, p.pairIDs, p.pairOthers, p.waitingBytes = p.pairChanges[:0], p.pairRows[:0], p.pairIDs[:0], p.pairOthers[:0], 0
	if p.kind.Tests() {
		return nil
	}
	p.result.Project(p.joined, p.output)
	return p.matched.emit(&p.result)
}

// assemble fills p.joined with the waiting pairs.
func (p *joinPairs) assemble() error {
	p.joined.Reset()
	from, to := p.span(p.side)
	for column := from; column < to; column++ {
		if p.needed[column] {
			p.joined.Columns[column].Gather(&p.chunk.Columns[column-from], p.pairRows)
		}
	}
	from, to = p.span(1 - p.side)
	for i, other := range p.pairOthers {
		if err := readValues(other.encoded, p.joined.Columns[from:to]); err != nil {
			return err
		}
		weight, fits := multiplyWeight(p.changes[p.pairChanges[i]].weight, other.count)
		if !fits {
			return errTooManyRows
		}
		p.joined.Weights = append(p.joined.Weights, weight)
	}
	return nil
}

// choose lists the pairs that match in p.matched. One for which the condition fails is rejected, and does not.
func (p *joinPairs) choose() error {
	p.matched.rows, p.tried = p.matched.rows[:0], 0
	return p.try(p.joined)
}

// try is choose for the pairs that come next.
func (p *joinPairs) try(pairs *data.Chunk) error {
	var holds []int64
	if p.condition != nil {
		p.failures.Reset()
		if holds = p.condition.Eval(pairs, &p.failures).Ints; tooLarge(pairs, &p.failures) {
			return inHalves(pairs, p.try)
		}
	}
	failed := p.failures.Len() > 0
	for pair, weight := range pairs.Weights {
		if failed && p.failures.Err(pair) != nil {
			if err := p.scope.reject(p.failures.Err(pair), record(pairs, pair), weight); err != nil {
				return err
			}
		} else if p.condition == nil || holds[pair] != 0 {
			p.matched.rows = append(p.matched.rows, int32(p.tried+pair))
		}
	}
	p.tried += pairs.Len()
	return nil
}

// countMatches pads a row of the other side that loses its last match, and takes that back when it gains a first.
func (p *joinPairs) countMatches() error {
	other := p.sides[1-p.side]
	if !other.preserved && !p.sides[p.side].preserved {
		return nil
	}
	for _, pair := range p.matched.rows {
		change := &p.changes[p.pairChanges[pair]]
		if !addCount(&change.matches, p.pairOthers[pair].count) {
			return errTooManyRows
		}
		if !other.preserved {
			continue
		}
		id := p.pairIDs[pair]
		row, before := &other.rows[id], other.matches[id]
		if !addCount(&other.matches[id], change.weight) {
			return errTooManyRows
		}
		other.markDirty(id)
		// A read pads the rows that it holds at its end.
		if p.scope.read || before != 0 && other.matches[id] != 0 {
			continue
		}
		if err := p.padEncoded(1-p.side, other.encoded(id), before != 0, -row.count); err != nil {
			return err
		}
		if err := p.padEncoded(1-p.side, other.encoded(id), before == 0, row.count); err != nil {
			return err
		}
	}
	return nil
}

// standsAlone reports whether a row of a preserved side is in the result without a row of the other.
func (p *joinPairs) standsAlone(matched bool) bool {
	return p.kind == plan.MarkJoin || matched == (p.kind == plan.SemiJoin)
}

func (p *joinPairs) padEncoded(side int, row []byte, matched bool, weight int64) error {
	if !p.standsAlone(matched) {
		return nil
	}
	from, to := p.span(side)
	p.single.Reset()
	if err := readValues(row, p.single.Columns[from:to]); err != nil {
		return err
	}
	return p.pad(from, p.single.Columns[from:to], 0, matched, weight)
}

// pad emits a row of one side if it stands alone. Its columns start at from among the joined ones.
func (p *joinPairs) pad(from int, columns []data.Vector, row int, matched bool, weight int64) error {
	if !p.standsAlone(matched) {
		return nil
	}
	for i, column := range p.output {
		switch out := &p.padded.Columns[i]; {
		case column >= from && column < from+len(columns):
			out.AppendFrom(&columns[column-from], row)
		case column < len(p.needed):
			out.AppendNull()
		case matched:
			out.AppendInt(1)
		default:
			out.AppendInt(0)
		}
	}
	return p.padded.endRow(weight)
}
