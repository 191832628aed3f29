package operator

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/operator/keyset"
	"freshet.dev/freshet/runtime/state/table"
)

// Materialize keeps a view's rows in a table, as data.NewLayout says, and yields the view's changelog: for each epoch
// the net changes, all deletions before all insertions.
//
// The halves of an update may come from different actors in either order, so within an epoch a key does not tell
// rows apart. Nothing is written until the epoch is netted by whole rows, each in the form of its table entry:
//
//	| key | value, with a count of 1 | length of the key: 4 |
type Materialize struct {
	layout  *data.Layout
	decoder *data.Decoder
	keyed   bool
	rows    table.Handle
	epoch   netting
	output  buffer

	entries keyset.Batch
	vnodes  []data.Vnode
	value   []byte
}

// NewMaterialize returns the last operator of a job. An epoch that needs more than memory bytes goes through the
// spill table, which is empty again at each barrier.
func NewMaterialize(schema data.Schema, rows, spill table.Handle, memory int64, out Emit) *Materialize {
	layout, columns := data.NewLayout(schema), make([]int, len(schema.Columns))
	for i := range columns {
		columns[i] = i
	}
	if !schema.Keyed {
		rows = recall(rows, memory)
	}
	return &Materialize{
		layout: layout, decoder: layout.NewDecoder(columns), keyed: schema.Keyed, rows: rows,
		epoch: netting{spill: spill, memory: memory}, output: newBuffer(schema.Types(), out),
	}
}

// Lend offers a job's joins the memory that the epochs do not need.
func (m *Materialize) Lend(spare *Spare) { m.epoch.spare = spare }

// Push takes changes of rows in the actor's vnodes.
func (m *Materialize) Push(c *data.Chunk) error {
	m.vnodes = m.layout.Vnodes(c, m.vnodes)
	m.entries.Reset()
	for row, vnode := range m.vnodes {
		entries := m.layout.AppendKey(m.entries.Bytes, vnode, c, row)
		keyLen := uint32(len(entries) - len(m.entries.Bytes))
		m.entries.Bytes = binary.BigEndian.AppendUint32(m.layout.AppendValue(entries, c, row, 1), keyLen)
		m.entries.End()
	}
	return m.epoch.add(&m.entries, c.Weights)
}

func splitEntry(entry []byte) (key, value []byte) {
	end := len(entry) - 4
	keyLen := binary.BigEndian.Uint32(entry[end:])
	return entry[:keyLen], entry[keyLen:end]
}

// EndEpoch writes the epoch's net changes to the table, and emits them.
func (m *Materialize) EndEpoch(data.Barrier) error {
	if err := m.epoch.drain(m.apply); err != nil {
		return err
	}
	return m.output.flush()
}

func (m *Materialize) apply(entry []byte, weight int64, nextInsertion []byte) (err error) {
	key, value := splitEntry(entry)
	if err := m.decoder.Decode(key, value, m.output.Chunk); err != nil {
		return err
	}
	switch {
	case !m.keyed:
		err = m.recount(key, weight)
	case weight == 1:
		err = m.rows.Put(key, value)
	case weight != -1:
		err = fmt.Errorf("a view with a key got %d copies of one row", weight)
	case bytes.HasPrefix(nextInsertion, key):
		// No key starts another, so this is an update, and its second half overwrites the row.
	default:
		err = m.rows.Delete(key)
	}
	if err != nil {
		return err
	}
	// The decoder gave the row the weight 1.
	m.output.Weights = m.output.Weights[:m.output.Len()-1]
	return m.output.endRow(weight)
}

// recount applies a change to a bag.
func (m *Materialize) recount(key []byte, weight int64) error {
	var count int64
	stored, found, err := m.rows.Get(key)
	if err == nil && found {
		count, err = m.layout.Count(stored)
	}
	switch {
	case err != nil:
		return err
	case !addCount(&count, weight):
		return errTooManyRows
	case count < 0:
		return errUnmatchedRetraction
	case count == 0:
		return m.rows.Delete(key)
	}
	m.value = m.layout.AppendValue(m.value[:0], m.output.Chunk, m.output.Len()-1, count)
	return m.rows.Put(key, m.value)
}
