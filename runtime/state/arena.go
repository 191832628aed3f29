package state

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"freshet.dev/freshet/runtime/data"
)

const (
	recordHeaderLen = 8
	// These are what an arena, a mark and an entry cost, with the slack of growing slices.
	arenaOverhead = 208
	markOverhead  = 32
	entryOverhead = 36
)

// arena holds one vnode's writes as records in pages:
//
//	| key length (4) | value length + 1, or 0 for a delete (4) | key | value |
//
// A write only appends. Order is made when someone reads, in two sorted indexes: keeping recent near the square root
// of settled makes a read after each write cheap.
type arena struct {
	pages     []page
	pageBytes int

	// The last unindexed records start at a place, and are in neither index.
	unindexed       int
	unindexedFrom   place
	recent, settled []entry // newer and older
	fresh           []entry // memory that index reuses
	finishing       sync.Once

	// The first record was written after the barrier opened, and marks says where later barriers fell.
	opened, latest data.Epoch
	marks          []mark
}

// mark says that the records from a place on were written after a barrier.
type mark struct {
	after data.Epoch
	place
}

type place struct{ page, offset uint32 }

// entry locates a record. It carries the start of the key, which decides most comparisons.
type entry struct {
	head keyHead
	place
}

// add returns by how many bytes the arena grew.
func (a *arena) add(key, value []byte, deleted bool) (grown int64) {
	need := recordHeaderLen + len(key) + len(value)
	last := len(a.pages) - 1
	if last < 0 || cap(a.pages[last].records)-len(a.pages[last].records) < need {
		a.pages, last = append(a.pages, newPage(need, a.pageBytes/2)), last+1
		grown = int64(cap(a.pages[last].records))
		a.pageBytes += int(grown)
	}
	a.pages[last].prepare(need)
	records := a.pages[last].records
	if a.unindexed++; a.unindexed == 1 {
		a.unindexedFrom = place{uint32(last), uint32(len(records))}
	}
	valueField := uint32(len(value)) + 1
	if deleted {
		valueField = 0
	}
	records = binary.LittleEndian.AppendUint64(records, uint64(len(key))|uint64(valueField)<<32)
	a.pages[last].records = append(append(records, key...), value...)
	return grown + entryOverhead
}

func (a *arena) key(e entry) []byte {
	record := a.pages[e.page].records[e.offset:]
	end := recordHeaderLen + binary.LittleEndian.Uint32(record)
	return record[recordHeaderLen:end:end]
}

func (a *arena) change(e entry) change { return changeAt(a.pages[e.page].records[e.offset:]) }

func changeAt(record []byte) change {
	end := recordHeaderLen + int(binary.LittleEndian.Uint32(record))
	key, valueField := record[recordHeaderLen:end:end], int(binary.LittleEndian.Uint32(record[4:]))
	if valueField == 0 {
		return change{key: key, deleted: true}
	}
	return change{key: key, value: record[end:][: valueField-1 : valueField-1]}
}

// mark notes a barrier in an arena that has records.
func (a *arena) mark(barrier data.Epoch) {
	last := len(a.pages) - 1
	a.marks, a.latest = append(a.marks, mark{barrier, place{uint32(last), uint32(len(a.pages[last].records))}}), barrier
}

func (a *arena) appendPagesBefore(dst [][]byte, barrier data.Epoch) [][]byte {
	if a.opened >= barrier {
		return dst
	}
	pages := a.pages
	i := slices.IndexFunc(a.marks, func(m mark) bool { return m.after >= barrier })
	if i >= 0 {
		pages = pages[:a.marks[i].page+1]
	}
	for _, p := range pages {
		dst = append(dst, p.records)
	}
	if i >= 0 {
		dst[len(dst)-1] = dst[len(dst)-1][:a.marks[i].offset]
	}
	return dst
}

// index sorts what was written since the last read. If shared, cursors still use the present indexes.
func (a *arena) index(shared bool) {
	if a.unindexed == 0 {
		return
	}
	fresh := a.sortKeepingNewest(a.listUnindexed())
	if len(a.settled) == 0 {
		a.settled, a.fresh = fresh, nil
		return
	}
	if shared {
		a.recent, a.settled = slices.Clone(a.recent), slices.Clone(a.settled)
	}
	a.recent, a.fresh = a.merge(a.recent, fresh), fresh
	if len(a.recent)*len(a.recent) > 4*len(a.settled) {
		a.settled, a.recent = a.merge(a.settled, a.recent), a.recent[:0]
	}
}

func (a *arena) listUnindexed() []entry {
	entries := slices.Grow(a.fresh[:0], a.unindexed)
	for at := a.unindexedFrom; int(at.page) < len(a.pages); at = (place{page: at.page + 1}) {
		records := a.pages[at.page].records
		for fetch(records[at.offset:min(len(records), int(at.offset)+maxPage)]); int(at.offset) < len(records); {
			c := changeAt(records[at.offset:])
			entries = append(entries, entry{headOf(c.key), at})
			at.offset += uint32(recordHeaderLen + len(c.key) + len(c.value))
		}
	}
	a.unindexed = 0
	return entries
}

// finish leaves an arena that no longer changes with only the settled index.
func (a *arena) finish(shared bool) {
	if a.index(shared); len(a.recent) > 0 {
		if shared {
			a.settled = slices.Clone(a.settled)
		}
		a.settled = a.merge(a.settled, a.recent)
	}
	a.recent, a.fresh = nil, nil
}

// merge moves newer into older, in place and from the back.
func (a *arena) merge(older, newer []entry) []entry {
	unmoved := len(older)
	merged := slices.Grow(older, len(newer))[:unmoved+len(newer)]
	done := len(merged)
	for _, e := range slices.Backward(newer) {
		at, replaces := a.search(merged[:unmoved], e.head, a.key(e))
		after := at
		if replaces {
			after++
		}
		done -= unmoved - after
		copy(merged[done:], merged[after:unmoved])
		done--
		merged[done], unmoved = e, at
	}
	return slices.Delete(merged, unmoved, done) // the room left by replaced entries
}

// search returns the position of the first entry at or after a key, and whether it has that key.
func (a *arena) search(entries []entry, head keyHead, key []byte) (int, bool) {
	lo, hi := 0, len(entries)
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		e := &entries[mid]
		if e.head.less(head) || e.head == head && bytes.Compare(a.key(*e), key) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, lo < len(entries) && entries[lo].head == head && bytes.Equal(a.key(entries[lo]), key)
}

func (a *arena) get(key []byte) (change, bool) {
	head := headOf(key)
	for _, entries := range [...][]entry{a.recent, a.settled} {
		if i, found := a.search(entries, head, key); found {
			return a.change(entries[i]), true
		}
	}
	return change{}, false
}

// within returns the part of an index that lies in a range.
func (a *arena) within(entries []entry, vnode data.Vnode, keys keyRange) stretch {
	if vnode == data.VnodeOfKey(keys.lo) {
		i, _ := a.search(entries, headOf(keys.lo), keys.lo)
		entries = entries[i:]
	}
	if vnode == data.VnodeOfKey(keys.hi) {
		i, _ := a.search(entries, headOf(keys.hi), keys.hi)
		entries = entries[:i]
	}
	return stretch{a, entries}
}
