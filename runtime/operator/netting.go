package operator

import (
	"encoding/binary"
	"errors"
	"fmt"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/operator/keyset"
	"freshet.dev/freshet/runtime/state/table"
)

var errCorruptSpill = fmt.Errorf("%w in the spilled changes of a view", data.ErrDamaged)

// netting adds up the weights of equal rows. What outgrows its memory goes to a table:
//
//	| the row, which starts with its vnode |  ->  | weight, never zero: varint |
type netting struct {
	spill  table.Handle
	memory int64
	spare  *Spare
	loan   loan

	keys    keyset.Set
	weights []int64
	// spilled marks the vnodes that have entries in the table, and written has the rows that went there in this epoch.
	spilled [data.VnodeCount]bool
	written keyset.Filter

	ids   []int32
	value []byte
}

// visitChange receives a net change. If the one that arrived next is known to be an insertion, it gets that too.
type visitChange func(key []byte, weight int64, nextInsertion []byte) error

func (n *netting) add(keys *keyset.Batch, weights []int64) error {
	n.ids = n.keys.AddAll(keys, n.ids)
	n.weights = append(n.weights, make([]int64, n.keys.Len()-len(n.weights))...)
	for i, id := range n.ids {
		if !addCount(&n.weights[id], weights[i]) {
			return errTooManyRows
		}
	}
	size := n.keys.Size() + 8*int64(len(n.weights))
	if n.loan.lend(n.spare, n.memory, size); size > n.memory {
		return n.spillAll()
	}
	return nil
}

func (n *netting) reset() {
	n.keys.Reset()
	n.weights = n.weights[:0]
}

func (n *netting) spillAll() error {
	defer n.reset()
	earlier := n.spilled
	if earlier == [data.VnodeCount]bool{} {
		n.written = keyset.NewFilter(n.memory / recallShare)
	}
	for id, weight := range n.weights {
		if weight == 0 {
			continue
		}
		key := n.keys.Key(int32(id))
		vnode := data.VnodeOfKey(key)
		n.spilled[vnode] = true
		if err := n.spillOne(key, weight, earlier[vnode] && !n.written.Lacks(key)); err != nil {
			return err
		}
		n.written.Add(key)
	}
	return nil
}

func (n *netting) spillOne(key []byte, weight int64, mayExist bool) error {
	if mayExist {
		var stored int64
		value, found, err := n.spill.Get(key)
		if err == nil && found {
			stored, err = decodeWeight(value)
		}
		if err != nil {
			return err
		}
		if !addCount(&weight, stored) {
			return errTooManyRows
		}
	}
	if weight == 0 {
		return n.spill.Delete(key)
	}
	n.value = binary.AppendVarint(n.value[:0], weight)
	return n.spill.Put(key, n.value)
}

func decodeWeight(value []byte) (int64, error) {
	weight, length := binary.Varint(value)
	if length <= 0 {
		return 0, errCorruptSpill
	}
	return weight, nil
}

// drain visits and forgets the net changes, the negative ones first.
func (n *netting) drain(visit visitChange) error {
	if n.spilled != [data.VnodeCount]bool{} {
		return n.drainSpill(visit)
	}
	defer n.reset()
	if err := n.visit(-1, visit); err != nil {
		return err
	}
	return n.visit(1, visit)
}

// visit visits the changes in memory that have the given sign.
func (n *netting) visit(sign int64, visit visitChange) error {
	for id, weight := range n.weights {
		if weight*sign <= 0 {
			continue
		}
		var nextInsertion []byte
		if id+1 < len(n.weights) && n.weights[id+1] > 0 {
			nextInsertion = n.keys.Key(int32(id + 1))
		}
		if err := visit(n.keys.Key(int32(id)), weight, nextInsertion); err != nil {
			return err
		}
	}
	return nil
}

func (n *netting) drainSpill(visit visitChange) error {
	if err := n.spillAll(); err != nil {
		return err
	}
	for _, sign := range [...]int64{-1, 1} {
		for vnode := range data.Vnode(data.VnodeCount) {
			if !n.spilled[vnode] {
				continue
			}
			if err := n.drainVnode(vnode, sign, visit); err != nil {
				return err
			}
		}
	}
	n.spilled, n.written = [data.VnodeCount]bool{}, keyset.Filter{}
	return nil
}

// drainVnode visits and deletes the spilled changes with one sign. It goes by pages, as an open table cannot be written.
func (n *netting) drainVnode(vnode data.Vnode, sign int64, visit visitChange) error {
	from, end := data.VnodeRange{Lo: vnode, Hi: vnode + 1}.Bounds()
	for from != nil {
		var err error
		if from, err = n.loadPage(from, end, sign); err != nil {
			return err
		}
		if err := n.visit(sign, visit); err != nil {
			return err
		}
		for id := range int32(n.keys.Len()) {
			if err := n.spill.Delete(n.keys.Key(id)); err != nil {
				return err
			}
		}
		n.reset()
	}
	return nil
}

// loadPage brings spilled changes with one sign into memory. It returns where the next page starts, or nil.
func (n *netting) loadPage(from, end []byte, sign int64) (next []byte, err error) {
	it, err := n.spill.Scan(from, end)
	if err != nil {
		return nil, err
	}
	for err == nil && it.Next() {
		if n.keys.Size() >= data.ChunkBytes {
			next = append(next, it.Key()...)
			break
		}
		var weight int64
		if weight, err = decodeWeight(it.Value()); weight*sign > 0 {
			n.keys.Add(it.Key())
			n.weights = append(n.weights, weight)
		}
	}
	return next, errors.Join(err, it.Close())
}
