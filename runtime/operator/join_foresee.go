package operator

import "freshet.dev/freshet/runtime/operator/keyset"

// nearRows is about how many rows of a side stay in the processor's cache.
const nearRows = 8192

// foresight is the memory that foresee reuses.
type foresight struct {
	groups keyset.Batch
	ids    []int32
	// sum keeps the compiler from dropping the reads.
	sum int32
}

// foresee reads what j.changes will need of the sides, one kind of place at a time, so that the misses of the processor's
// cache overlap. Taken one change after the other, each waits for the last.
func (j *join) foresee(side int) {
	f, own, other := &j.ahead, j.sides[side], j.sides[1-side]
	if j.listed || max(len(own.rows), len(other.rows)) < nearRows {
		return
	}
	f.groups.Reset()
	for i, change := range j.changes {
		if change.weight != 0 {
			f.groups.Bytes = append(f.groups.Bytes, j.groupOf(int32(i))...)
			f.groups.End()
		}
	}
	f.read(own)
	f.read(other)
}

// read follows each group to the bytes of its first row.
func (f *foresight) read(side *joinSide) {
	f.ids = side.groupKeys.Foresee(&f.groups, f.ids)
	for i, id := range f.ids {
		f.ids[i] = side.groups[id].first
	}
	for _, id := range f.ids {
		if id != none {
			f.sum += side.rows[id].next
		}
	}
	for _, id := range f.ids {
		if id != none {
			f.sum += int32(side.place(id)[0])
		}
	}
}
