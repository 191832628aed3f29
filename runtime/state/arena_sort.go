package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"freshet.dev/freshet/runtime/data"
)

const (
	headLen = 16
	// Up to fewTies entries with one head, and keys that share maxHeadsLen bytes, are compared whole.
	fewTies, maxHeadsLen = 4, 128
	// From manyEntries on, counting beats comparing. It goes by the first countedBytes in which the heads differ.
	manyEntries, countedBytes = 128, 3
)

// keyHead is the 16 bytes after a key's vnode, padded with zeros.
type keyHead struct {
	hi, lo uint64
}

func headOf(key []byte) keyHead { return headAt(key, data.VnodeLen) }

func headAt(key []byte, from int) keyHead {
	return keyHead{wordAt(key, from), wordAt(key, from+8)}
}

// wordAt reads the key in place, since a read of bytes that were just copied waits for all earlier writes.
func wordAt(key []byte, from int) (word uint64) {
	switch lacking := from + 8 - len(key); {
	case lacking <= 0:
		return binary.BigEndian.Uint64(key[from:])
	case len(key) >= 8:
		return binary.BigEndian.Uint64(key[len(key)-8:]) << (8 * lacking)
	}
	for i := from; i < len(key); i++ {
		word |= uint64(key[i]) << (56 - 8*(i-from))
	}
	return word
}

func (h keyHead) less(other keyHead) bool {
	return h.hi < other.hi || h.hi == other.hi && h.lo < other.lo
}

func (h keyHead) byteAt(place int) byte {
	if place < 8 {
		return byte(h.hi >> (56 - 8*place))
	}
	return byte(h.lo >> (120 - 8*place))
}

func (a *arena) sortKeepingNewest(entries []entry) []entry {
	a.sort(entries, data.VnodeLen)
	return slices.CompactFunc(entries, func(x, y entry) bool {
		return x.head == y.head && bytes.Equal(a.key(x), a.key(y))
	})
}

// sort orders entries whose heads come from a place in their keys. Many that tie are sorted by their next bytes, which
// reads each key once instead of at each comparison.
func (a *arena) sort(entries []entry, from int) {
	sortByHead(entries)
	for len(entries) > 0 {
		head, n := entries[0].head, 1
		for n < len(entries) && entries[n].head == head {
			n++
		}
		tied := entries[:n]
		if entries = entries[n:]; n > fewTies && from < maxHeadsLen && len(a.key(tied[0])) > from+headLen {
			for i := range tied {
				tied[i].head = headAt(a.key(tied[i]), from+headLen)
			}
			a.sort(tied, from+headLen)
			for i := range tied {
				tied[i].head = head
			}
		} else if n > 1 {
			slices.SortFunc(tied, func(x, y entry) int {
				return cmp.Or(bytes.Compare(a.key(x), a.key(y)), cmp.Compare(y.page, x.page), cmp.Compare(y.offset, x.offset))
			})
		}
	}
}

func compareHeads(x, y entry) int {
	if x.head.less(y.head) {
		return -1
	}
	if x.head != y.head {
		return 1
	}
	return 0
}

func sortByHead(entries []entry) {
	if len(entries) < manyEntries {
		slices.SortFunc(entries, compareHeads)
		return
	}
	var differing keyHead
	sorted := true
	for i := 1; i < len(entries); i++ {
		before, head := entries[i-1].head, entries[i].head
		differing, sorted = keyHead{differing.hi | (before.hi ^ head.hi), differing.lo | (before.lo ^ head.lo)}, sorted && !head.less(before)
	}
	if sorted {
		return
	}
	places := make([]int, 0, headLen)
	for place := range headLen {
		if differing.byteAt(place) != 0 {
			places = append(places, place)
		}
	}
	if sortByBytes(entries, places[:min(len(places), countedBytes)]); len(places) > countedBytes {
		sortTies(entries, places[countedBytes])
	}
}

var spareEntries = sync.Pool{New: func() any { return new([]entry) }}

// sortByBytes is a radix sort.
func sortByBytes(entries []entry, places []int) {
	spare, _ := spareEntries.Get().(*[]entry)
	defer spareEntries.Put(spare)
	*spare = slices.Grow((*spare)[:0], len(entries))
	from, to := entries, (*spare)[:len(entries)]
	for _, place := range slices.Backward(places) {
		var next [256]int
		for i := range from {
			next[from[i].head.byteAt(place)]++
		}
		total := 0
		for value, count := range next {
			next[value], total = total, total+count
		}
		for _, e := range from {
			at := &next[e.head.byteAt(place)]
			to[*at] = e
			*at++
		}
		from, to = to, from
	}
	if len(places)%2 == 1 {
		copy(entries, from)
	}
}

// sortTies finishes entries that are in order by so many bytes of their heads.
func sortTies(entries []entry, sortedLen int) {
	const all = ^uint64(0)
	mask := keyHead{^(all >> (8 * sortedLen)), ^(all >> (8 * max(sortedLen-8, 0)))}
	for len(entries) > 0 {
		first, n := entries[0].head, 1
		for n < len(entries) && (entries[n].head.hi^first.hi)&mask.hi|(entries[n].head.lo^first.lo)&mask.lo == 0 {
			n++
		}
		if n > 1 {
			sortByHead(entries[:n])
		}
		entries = entries[n:]
	}
}
