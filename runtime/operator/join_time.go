package operator

import (
	"slices"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/pgerr"
	"freshet.dev/freshet/runtime/plan"
)

var errLookupRetraction = pgerr.New("0A000", "a row that a lookup join has used was taken back: rebuild the job with a Backfill")

// joinInputs returns where a join's inputs go, and adds what it needs to keep time. The join is not among the holders yet.
func (p *Pipeline) joinInputs(j *join, n *plan.Node) ([]Emit, error) {
	if n.Join.Lookup {
		l := newLookup(p.scope, j, n)
		p.holders = append(p.holders, j, l)
		return []Emit{l.hold, l.keep}, nil
	}
	inputs := []Emit{j.pushLeft, j.pushRight}
	for side, spec := range n.Join.Lapse {
		if spec == nil {
			continue
		}
		if packed := j.packed[side]; packed != nil {
			var err error
			if packed.lapse, err = newPackedLapse(p.scope, spec, j.sides[side]); err != nil {
				return nil, err
			}
			continue
		}
		e, err := newExpiry(p.scope, spec.Expiry)
		if err != nil {
			return nil, err
		}
		l := &lapse{expiry: e, join: j, side: side, column: spec.Column}
		e.dropping, inputs[side] = l.forget, l.push
		p.holders = append(p.holders, e)
	}
	p.holders = append(p.holders, j)
	return inputs, nil
}

// lapse makes one side of an interval join forget, without a retraction, the rows that can match no more. Its table
// lists them by time, and may name some that have been retracted:
//
//	| vnode | key of the time | the row's key in the join's table, after the vnode |  ->  | length of the time's key: 1 |
type lapse struct {
	*expiry
	join         *join
	side, column int
	key          []byte
	length       [1]byte
}

func (l *lapse) push(c *data.Chunk) error {
	if err := l.join.push(l.side, c); err != nil {
		return err
	}
	for i, change := range l.join.changes {
		if change.weight <= 0 || change.nullKey {
			continue
		}
		stored := l.join.changeKeys.Key(int32(i))
		l.key = data.AppendKey(append(l.key[:0], stored[:data.VnodeLen]...), &c.Columns[l.column], int(change.row))
		l.length[0] = byte(len(l.key) - data.VnodeLen)
		l.key = append(l.key, stored[data.VnodeLen:]...)
		if err := l.table.Put(l.key, l.length[:]); err != nil {
			return err
		}
	}
	return nil
}

// forget follows the join's write-back, so the row is clean if it is in the cache.
func (l *lapse) forget(key, value []byte) error {
	if len(value) != 1 || data.VnodeLen+int(value[0]) > len(key) {
		return errCorruptJoinRow
	}
	l.key = append(append(l.key[:0], key[:data.VnodeLen]...), key[data.VnodeLen+int(value[0]):]...)
	return l.join.sides[l.side].forget(l.key)
}

// lookup joins each left row once, to the right rows as they are at the row's checkpoint. Left rows wait for that in the
// left side's table, and while an input is still being filled.
type lookup struct {
	scope *scope
	join  *join
	rows  *waiting
	// stored says that the table may have rows.
	stored   bool
	released buffer
	vnodes   []data.Vnode
}

func newLookup(s *scope, j *join, n *plan.Node) *lookup {
	l := &lookup{scope: s, join: j, rows: newWaiting(s, n.Join.Tables[left]), released: newBuffer(n.Inputs[left].Types, j.probeBuilt)}
	l.stored = !l.rows.table.StartedEmpty()
	return l
}

// keep stores a change of the right side, which changes nothing that was yielded.
func (l *lookup) keep(c *data.Chunk) error {
	if err := l.join.net(right, c); err != nil {
		return err
	}
	return l.join.store(right)
}

func (l *lookup) hold(c *data.Chunk) error {
	l.vnodes = data.Vnodes(c, l.join.sides[left].key, l.vnodes)
	for row, vnode := range l.vnodes {
		var err error
		if weight := c.Weights[row]; weight < 0 {
			err = l.scope.reject(errLookupRetraction, record(c, row), -weight)
		} else {
			err = l.rows.add(vnode, nil, c, row)
		}
		if err != nil {
			return err
		}
	}
	if full, err := l.rows.full(); !full {
		return err
	}
	return l.putAside()
}

func (l *lookup) putAside() error {
	l.stored = l.stored || slices.ContainsFunc(l.rows.weights, func(weight int64) bool { return weight != 0 })
	return l.rows.writeBack()
}

func (l *lookup) endEpoch(b data.Barrier) error {
	switch {
	case !b.Checkpoint:
		return nil
	case !l.scope.Time.Filled:
		return l.putAside()
	case l.stored:
		l.stored = false
		if err := l.rows.take(nil, nil, releaseTo(&l.released)); err != nil {
			return err
		}
	}
	err := l.rows.drain(func(key []byte, weight int64) error {
		_, row := splitWaiting(key)
		return l.released.addEncoded(row, weight)
	})
	if err != nil {
		return err
	}
	return l.released.flush()
}
