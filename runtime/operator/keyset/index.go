package keyset

import "hash/maphash"

// Index finds ids by the hashes of keys that its user keeps. Unlike a Set, it lets single ones go. The zero Index is empty.
type Index struct {
	// A slot is as in a Set.
	slots []uint64
	count int
}

// Hash returns that of a key which is one of a numbered family.
func Hash(family int32, key []byte) uint32 {
	return uint32(maphash.Bytes(seed, key) ^ maphash.Comparable(seed, family))
}

// Size returns the bytes that the index takes.
func (x *Index) Size() int64 { return 8 * int64(len(x.slots)) }

// Find returns the id with a hash that passes a test, or -1.
func (x *Index) Find(hash uint32, isWanted func(id int32) bool) int32 {
	mask := uint32(len(x.slots) - 1)
	for at := hash & mask; x.count > 0 && x.slots[at] != 0; at = (at + 1) & mask {
		if id := int32(x.slots[at]) - 1; uint32(x.slots[at]>>32) == hash && isWanted(id) {
			return id
		}
	}
	return -1
}

// Add takes an id that the index does not have.
func (x *Index) Add(hash uint32, id int32) {
	if x.count++; 4*x.count > 3*len(x.slots) {
		x.slots = doubled(x.slots)
	}
	place(x.slots, slotOf(hash, id))
}

// Remove takes out an id that the index has.
func (x *Index) Remove(hash uint32, id int32) {
	mask := uint32(len(x.slots) - 1)
	hole := hash & mask
	for x.slots[hole] != slotOf(hash, id) {
		hole = (hole + 1) & mask
	}
	// Those that were pushed past the hole move back, so that no search ends there too soon.
	for at := (hole + 1) & mask; x.slots[at] != 0; at = (at + 1) & mask {
		if pushed := (at - uint32(x.slots[at]>>32)) & mask; pushed >= (at-hole)&mask {
			x.slots[hole], hole = x.slots[at], at
		}
	}
	x.slots[hole] = 0
	x.count--
}
