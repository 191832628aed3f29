// Package keyset is the hash table under the operators. It numbers byte strings from 0 in the order in which they
// were first added, so that whatever belongs to a key can lie in plain slices. It holds no pointer for each key, and
// keys leave only all at once. A Set is used by one goroutine.
package keyset

import (
	"bytes"
	"hash/maphash"
)

const (
	minSlots = 16
	// keyOverhead is a key's end offset, and its share of slots that are between a quarter and a half full.
	keyOverhead = 8 + 24
	// keptSlots is the size up to which a table is always worth keeping for reuse.
	keptSlots = 4096
)

// The seed is random so that no input can be made to collide. Nothing that a Set returns depends on it.
var seed = maphash.MakeSeed()

// Set is an open-addressing table over one arena. The zero Set is empty and ready.
type Set struct {
	// A slot has a key's hash in its upper half and its id plus one in its lower. Zero is free.
	slots []uint64
	ends  []int
	arena []byte
}

// Len returns the number of keys.
func (s *Set) Len() int { return len(s.ends) }

// Size returns the bytes that the keys take.
func (s *Set) Size() int64 { return int64(len(s.arena) + keyOverhead*len(s.ends)) }

// Key returns the key with the given id. It is valid until Reset.
func (s *Set) Key(id int32) []byte {
	start, end := s.span(id)
	return s.arena[start:end:end]
}

func (s *Set) span(id int32) (start, end int) {
	if id > 0 {
		start = s.ends[id-1]
	}
	return start, s.ends[id]
}

// Find returns the id of a key.
func (s *Set) Find(key []byte) (id int32, found bool) {
	if len(s.ends) == 0 {
		return -1, false
	}
	_, id = s.probe(key, uint32(maphash.Bytes(seed, key)))
	return id, id >= 0
}

// Add returns the id of a key, which it copies if it is new.
func (s *Set) Add(key []byte) (id int32, added bool) {
	return s.add(key, uint32(maphash.Bytes(seed, key)))
}

func (s *Set) add(key []byte, hash uint32) (id int32, added bool) {
	if 2*len(s.ends) >= len(s.slots) {
		s.slots = doubled(s.slots)
	}
	slot, id := s.probe(key, hash)
	if id >= 0 {
		return id, false
	}
	s.arena = append(s.arena, key...)
	s.ends = append(s.ends, len(s.arena))
	s.slots[slot] = slotOf(hash, int32(len(s.ends)-1))
	return int32(len(s.ends) - 1), true
}

// Reset removes all keys. It keeps the memory unless little of it was in use.
func (s *Set) Reset() {
	switch {
	case len(s.ends) == 0:
	case len(s.slots) > keptSlots && len(s.ends) < len(s.slots)/64:
		*s = Set{}
	default:
		clear(s.slots)
		s.ends, s.arena = s.ends[:0], s.arena[:0]
	}
}

// probe returns the key's slot and id, or the free slot where it belongs and -1.
func (s *Set) probe(key []byte, hash uint32) (slot uint32, id int32) {
	mask := uint32(len(s.slots) - 1)
	for slot = hash & mask; ; slot = (slot + 1) & mask {
		entry := s.slots[slot]
		id = int32(entry) - 1
		if entry == 0 || uint32(entry>>32) == hash && bytes.Equal(s.Key(id), key) {
			return slot, id
		}
	}
}

func slotOf(hash uint32, id int32) uint64 { return uint64(hash)<<32 | uint64(id+1) }

func doubled(old []uint64) []uint64 {
	slots := make([]uint64, max(minSlots, 2*len(old)))
	for _, entry := range old {
		if entry != 0 {
			place(slots, entry)
		}
	}
	return slots
}

func place(slots []uint64, entry uint64) {
	mask := uint32(len(slots) - 1)
	slot := uint32(entry>>32) & mask
	for slots[slot] != 0 {
		slot = (slot + 1) & mask
	}
	slots[slot] = entry
}
