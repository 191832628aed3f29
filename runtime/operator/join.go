package operator

import (
	"fmt"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/operator/keyset"
	"freshet.dev/freshet/runtime/plan"
)

// The sides of a join.
const (
	left  = 0
	right = 1
)

// joinCaches is how many times Env.Memory a join may hold.
const joinCaches = 3

// join is a symmetric hash join: a change of one side is paired with the stored rows of the other, and then stored.
// It costs time in proportion to the other side's rows with its key, and never looks at those of its own side.
type join struct {
	sides [2]*joinSide
	// packed has what holds a side's rows in its place, if the plan says so.
	packed [2]*packedSide
	// caches has whichever holds each side's rows.
	caches [2]joinCache
	pairs  *joinPairs
	memory gauge

	// The chunk in hand, netted by row, so that an update of columns that the join does not read costs nothing.
	changeKeys keyset.Set
	changes    []joinChange
	// If the chunk is only listed, each row is a change, and listedKeys has its vnode and join key.
	listed     bool
	listedKeys keyset.Batch

	ahead  foresight
	vnodes []data.Vnode
	key    []byte
	page   []int32
}

// joinCache is the part of a side's rows that is in memory.
type joinCache interface {
	size() int64
	checkpoint() error
	// evict empties the cache into the table, given the memory of the whole join.
	evict(memory int64) error
}

// joinChange is the net change of one distinct row of a chunk.
type joinChange struct {
	weight int64
	// matches counts the rows of the other side that it has joined.
	matches int64
	size    int
	row     int32
	// groupLen is the length of the vnode and join key with which the row's state key starts.
	groupLen int32
	nullKey  bool
}

func newJoin(s *scope, n *plan.Node, out Emit) (*join, error) {
	spec := n.Join
	if spec.Kind != plan.InnerJoin && spec.Kind != plan.LeftJoin && spec.Kind != plan.FullJoin && !spec.Kind.Tests() {
		return nil, fmt.Errorf("%w: %s join", errUnknownNode, spec.Kind)
	}
	j := &join{memory: gauge{scope: s, more: (joinCaches - 1) * s.Memory}, sides: [2]*joinSide{
		newJoinSide(spec.LeftKey, spec.NullsMatch, len(n.Inputs[left].Types), spec.Kind != plan.InnerJoin, s.open(spec.Tables[left])),
		newJoinSide(spec.RightKey, spec.NullsMatch, len(n.Inputs[right].Types), spec.Kind == plan.FullJoin, s.open(spec.Tables[right])),
	}}
	for side, packed := range spec.Packed {
		j.sides[side].load.types = n.Inputs[side].Types
		if j.caches[side] = j.sides[side]; packed {
			j.packed[side] = newPackedSide(s, spec.Tables[side])
			j.caches[side] = j.packed[side]
		}
	}
	if j.memory.borrows = spec.Packed == [2]bool{} && !spec.Lookup; j.memory.borrows {
		s.Spare.add(joinCaches * s.Memory / recallShare) // Its filters count toward its size.
	}
	var err error
	j.pairs, err = newJoinPairs(s, n, j.sides, out)
	return j, err
}

func (j *join) pushLeft(c *data.Chunk) error  { return j.push(left, c) }
func (j *join) pushRight(c *data.Chunk) error { return j.push(right, c) }

func (j *join) push(side int, c *data.Chunk) error {
	if err := j.match(side, c); err != nil {
		return err
	}
	if packed := j.packed[side]; packed != nil {
		return j.pack(packed, c)
	}
	return j.store(side)
}

func (j *join) endEpoch(b data.Barrier) error {
	for _, packed := range j.packed {
		if packed != nil && b.MovesTime() {
			packed.raiseFloor()
		}
	}
	// Even an idle join must give back what it has borrowed.
	if err := j.makeRoom(); err != nil || !b.Checkpoint {
		return err
	}
	if err := j.caches[left].checkpoint(); err != nil {
		return err
	}
	return j.caches[right].checkpoint()
}

// build takes the right input of a read, all of which comes before the left.
func (j *join) build(c *data.Chunk) error {
	if err := j.net(right, c); err != nil {
		return err
	}
	// A row with a null key is kept for padBuilt. No probe asks for its group.
	for i := range j.changes {
		j.changes[i].nullKey = j.changes[i].nullKey && !j.sides[right].preserved
	}
	return j.store(right)
}

// probeBuilt takes the left input of a read, which nothing will come to look for.
func (j *join) probeBuilt(c *data.Chunk) error { return j.match(left, c) }

// padBuilt ends a read with the right rows that nothing has matched.
func (j *join) padBuilt() error {
	side := j.sides[right]
	if !side.preserved {
		return nil
	}
	for id, row := range side.rows {
		if side.matches[id] == 0 {
			if err := j.pairs.padEncoded(right, side.encoded(int32(id)), false, row.count); err != nil {
				return err
			}
		}
	}
	return j.pairs.padded.flush()
}

// net fills j.changes from a chunk.
func (j *join) net(side int, c *data.Chunk) error {
	if j.packed[side] != nil {
		return j.list(side, c)
	}
	own := j.sides[side]
	j.changeKeys.Reset()
	j.changes, j.listed = j.changes[:0], false
	j.vnodes = data.Vnodes(c, own.key, j.vnodes)
	for row, weight := range c.Weights {
		j.key = appendKeys(data.AppendVnode(j.key[:0], j.vnodes[row]), c, own.key, row)
		groupLen := len(j.key)
		j.key = data.AppendRow(j.key, c, row)
		id, added := j.changeKeys.Add(j.key)
		if added {
			j.changes = append(j.changes, joinChange{
				row: int32(row), size: len(j.key), groupLen: int32(groupLen), nullKey: anyNull(c, own.strictKey, row),
			})
		}
		if !addCount(&j.changes[id].weight, weight) {
			return errTooManyRows
		}
	}
	return nil
}

// groupOf returns the vnode and join key of a change.
func (j *join) groupOf(change int32) []byte {
	if j.listed {
		return j.listedKeys.Key(int(change))
	}
	return j.changeKeys.Key(change)[:j.changes[change].groupLen]
}

func anyNull(c *data.Chunk, columns []int, row int) bool {
	for _, column := range columns {
		if c.Columns[column].IsNull(row) {
			return true
		}
	}
	return false
}

// match emits all that a chunk changes in the result. Insertions go first, so that a row of the other side whose only
// match is updated is not padded in between.
func (j *join) match(side int, c *data.Chunk) error {
	if err := j.loadAhead(); err != nil {
		return err
	}
	if err := j.net(side, c); err != nil {
		return err
	}
	j.foresee(side)
	j.pairs.start(side, c, j.changes)
	for _, inserting := range [...]bool{true, false} {
		for i, change := range j.changes {
			if change.weight == 0 || change.nullKey || (change.weight > 0) != inserting {
				continue
			}
			if err := j.probe(1-side, int32(i)); err != nil {
				return err
			}
		}
	}
	return j.pairs.finish()
}

// probe pairs a change with each row of the other side that has its key.
func (j *join) probe(side int, change int32) error {
	if j.packed[side] != nil {
		return j.probePacked(side, change)
	}
	other, groupKey := j.sides[side], j.groupOf(change)
	first, known := other.list(groupKey)
	if !known {
		if err := j.makeRoom(); err != nil {
			return err
		}
		var more bool
		var err error
		if j.page, more, err = other.loadPage(j.page[:0], groupKey, groupKey); err != nil {
			return err
		}
		if more {
			return j.probePages(other, change, groupKey)
		}
		other.markWhole(groupKey)
		first, _ = other.list(groupKey)
	}
	for id := first; id != none && !j.pairs.answered(change); id = other.rows[id].next {
		if err := j.pairs.add(change, id); err != nil {
			return err
		}
	}
	return nil
}

// probePages is probe for a large group, which passes through the cache and need not fit in it.
func (j *join) probePages(other *joinSide, change int32, groupKey []byte) (err error) {
	// The pages must find the rows that only the cache has.
	if err := other.writeBack(); err != nil {
		return err
	}
	evictions := other.evictions
	j.key = append(j.key[:0], groupKey...)
	for more := true; more; {
		if j.page, more, err = other.loadPage(j.page[:0], groupKey, j.key); err != nil {
			return err
		}
		for _, id := range j.page {
			if err := j.pairs.add(change, id); err != nil {
				return err
			}
		}
		if more {
			j.key = append(append(j.key[:len(groupKey)], other.encoded(j.page[len(j.page)-1])...), 0)
		}
		if err := j.makeRoom(); err != nil {
			return err
		}
	}
	if other.evictions == evictions {
		other.markWhole(groupKey)
	}
	return nil
}

// store applies j.changes to their own side.
func (j *join) store(side int) error {
	for i, change := range j.changes {
		if change.weight == 0 || change.nullKey {
			continue
		}
		err := j.sides[side].change(j.changeKeys.Key(int32(i)), int(change.groupLen), change.weight, change.matches)
		if err != nil {
			return err
		}
	}
	return j.makeRoom()
}

// makeRoom evicts the larger side first, so that a small one stays whole.
func (j *join) makeRoom() error {
	for range j.sides {
		larger, smaller := j.caches[left], j.caches[right]
		if larger.size() < smaller.size() {
			larger, smaller = smaller, larger
		}
		if full, err := j.memory.full(larger.size() + smaller.size()); !full {
			return err
		}
		// Waiting pairs refer to the cache.
		if err := j.pairs.drain(); err != nil {
			return err
		}
		if err := larger.evict(joinCaches * j.memory.scope.Memory); err != nil {
			return err
		}
	}
	return nil
}
