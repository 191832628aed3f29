package operator

import (
	"bytes"
	"math"

	"freshet.dev/freshet/runtime/operator/keyset"
	"freshet.dev/freshet/runtime/operator/ordered"
)

const (
	// none ends a list of ids.
	none = -1
	// A row is found by walking its group, or by the index once the group has had more than mostWalked.
	mostWalked = 4
	// roomStep lets the next row in a place be a little longer.
	roomStep = 4

	joinRowSize   = 32
	joinGroupSize = 12
)

// joinRows holds distinct rows in groups. A new row takes the id and the bytes of a removed one, so updates add nothing.
type joinRows struct {
	groupKeys keyset.Set
	groups    []joinGroup
	rows      []joinRow
	arena     arena
	index     keyset.Index
	removed   []int32
	sized     []byte
}

type joinRow struct {
	// count is zero while the id is unused.
	count                 int64
	group, next, previous int32
	// The row lies after its length, at a place in the arena with room for so many bytes.
	page, start   uint32
	room          uint16
	dirty, stored bool
}

type joinGroup struct {
	first, last int32
	// length stops changing once it is over mostWalked.
	length uint8
	// whole says that the list has all the group's rows.
	whole bool
}

func (g *joinGroup) indexed() bool { return g.length > mostWalked }

func (r *joinRows) size() int64 {
	return r.groupKeys.Size() + r.arena.size + r.index.Size() + int64(joinRowSize*len(r.rows)+joinGroupSize*len(r.groups)+4*len(r.removed))
}

func (r *joinRows) place(id int32) []byte { return r.arena.pages[r.rows[id].page][r.rows[id].start:] }

// encoded returns a row's columns.
func (r *joinRows) encoded(id int32) []byte {
	row, _ := ordered.CutSized(r.place(id))
	return row
}

// find returns none if the group lacks the row.
func (r *joinRows) find(group int32, row []byte) int32 {
	if r.groups[group].indexed() {
		return r.index.Find(keyset.Hash(group, row), func(id int32) bool { return r.rows[id].group == group && bytes.Equal(r.encoded(id), row) })
	}
	id := r.groups[group].first
	for id != none && !bytes.Equal(r.encoded(id), row) {
		id = r.rows[id].next
	}
	return id
}

// add puts a row at the end of a group that lacks it, with a count of zero. An id that is used again stays dirty.
func (r *joinRows) add(group int32, row []byte) int32 {
	id, g := r.keep(row), &r.groups[group]
	added := &r.rows[id]
	added.group, added.previous, added.next, added.stored = group, g.last, none, false
	if g.last == none {
		g.first = id
	} else {
		r.rows[g.last].next = id
	}
	if g.last = id; g.indexed() {
		r.index.Add(keyset.Hash(group, row), id)
	} else if g.length++; g.indexed() {
		for each := g.first; each != none; each = r.rows[each].next {
			r.index.Add(keyset.Hash(group, r.encoded(each)), each)
		}
	}
	return id
}

// keep copies a row, and returns its id.
func (r *joinRows) keep(row []byte) int32 {
	id := int32(len(r.rows))
	if last := len(r.removed) - 1; last >= 0 {
		id, r.removed = r.removed[last], r.removed[:last]
	} else {
		r.rows = append(r.rows, joinRow{})
	}
	kept := &r.rows[id]
	if r.sized = ordered.AppendSized(r.sized[:0], row); len(r.sized) <= int(kept.room) {
		copy(r.place(id), r.sized)
		return id
	}
	var padding [roomStep]byte
	r.sized = append(r.sized, padding[:-len(r.sized)&(roomStep-1)]...)
	at := r.arena.keep(r.sized)
	kept.page, kept.start, kept.room = at.page, at.start, uint16(min(len(r.sized), math.MaxUint16))
	return id
}

func (r *joinRows) remove(id int32) {
	row := &r.rows[id]
	group := &r.groups[row.group]
	if row.previous == none {
		group.first = row.next
	} else {
		r.rows[row.previous].next = row.next
	}
	if row.next == none {
		group.last = row.previous
	} else {
		r.rows[row.next].previous = row.previous
	}
	if group.indexed() {
		r.index.Remove(keyset.Hash(row.group, r.encoded(id)), id)
	} else {
		group.length--
	}
	row.count, r.removed = 0, append(r.removed, id)
}
