package state

import (
	"math/bits"
	"sync"
)

const (
	// Pages from minSparePage to maxPage are used again. Else they would be most of the garbage of a busy worker.
	minSparePage, maxPage = 4 << 10, 32 << 10
	// longestInSparePage bounds what the end of such a page wastes.
	longestInSparePage = maxPage / 16

	cacheLine, fetchedAhead = 64, 1 << 10
)

// sparePages has a pool for each power of two.
var sparePages [4]sync.Pool

// page is records. If spare is set, it is the whole of their memory, and goes back to a pool.
type page struct {
	records []byte
	spare   *[]byte
}

func poolOf(size int) *sync.Pool { return &sparePages[bits.Len(uint(size/minSparePage))-1] }

// newPage returns room for at least one record, and at most about so many bytes of them.
func newPage(recordLen, size int) page {
	if size = min(size, maxPage); size < minSparePage || recordLen > min(longestInSparePage, size/8) {
		return page{records: make([]byte, 0, max(1, size/recordLen)*recordLen)}
	}
	size = 1 << (bits.Len(uint(size)) - 1)
	spare, ok := poolOf(size).Get().(*[]byte)
	if !ok {
		spare = new(make([]byte, size))
	}
	return page{(*spare)[:0], spare}
}

// fetch brings bytes into the processor's cache. Its misses overlap, while those of one record after another do not.
//
//go:noinline
func fetch(bytes []byte) (sum byte) {
	for i := 0; i < len(bytes); i += cacheLine {
		sum += bytes[i]
	}
	return sum
}

// prepare fetches the next stretch of the page when a record is about to enter it. The processor would do that for a
// few pages, but not for one of each vnode.
func (p page) prepare(recordLen int) {
	if used, next := len(p.records), -len(p.records)&(fetchedAhead-1); p.spare != nil && next < recordLen {
		fetch((*p.spare)[used+next:][:fetchedAhead])
	}
}

func (p page) recycle() {
	if p.spare != nil {
		poolOf(len(*p.spare)).Put(p.spare)
	}
}
