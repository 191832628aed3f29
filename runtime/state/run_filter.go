package state

import (
	"bytes"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/sstable"
)

// filtersShare is the part of Options.Memory that held filters may take beyond it.
const filtersShare = 8

// heldFilter is a filter policy that keeps in memory the filter that it writes. A large epoch is many files, and asking
// each through an iterator for a key that it lacks would cost more than all else.
type heldFilter struct {
	sstable.FilterPolicy
	sstable.FilterWriter
	// bits is nil until the file is written, and if there is no room.
	bits  []byte
	held  *atomic.Int64
	limit int64
}

func (s *Store) newHeldFilter() *heldFilter {
	return &heldFilter{FilterPolicy: bloomFilter, held: &s.filterBytes, limit: s.options.Memory / filtersShare}
}

// NewWriter implements sstable.FilterPolicy.
func (f *heldFilter) NewWriter(kind sstable.FilterType) sstable.FilterWriter {
	f.FilterWriter = bloomFilter.NewWriter(kind)
	return f
}

// Finish implements sstable.FilterWriter.
func (f *heldFilter) Finish(dst []byte) []byte {
	extended := f.FilterWriter.Finish(dst)
	if bits := extended[len(dst):]; f.held.Load()+int64(len(bits)) <= f.limit {
		f.bits = bytes.Clone(bits)
		f.held.Add(int64(len(bits)))
	}
	f.FilterWriter = nil
	return extended
}

// lacks reports that the file certainly has no change of a key. The filter may be nil.
func (f *heldFilter) lacks(storedKey []byte) bool {
	return f != nil && f.bits != nil && !bloomFilter.MayContain(sstable.TableFilter, f.bits, storedKey)
}

func (f *heldFilter) release() {
	if f != nil {
		f.held.Add(-int64(len(f.bits)))
	}
}
