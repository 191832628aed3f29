package operator

import "sync/atomic"

// Spare is the memory that a job's operators may use and do not. A join of rows that change borrows it, since each row
// that it lacks costs several lookups. It is safe for concurrent use, and a nil Spare has nothing.
type Spare struct{ bytes atomic.Int64 }

func (s *Spare) add(bytes int64) {
	if s != nil && bytes != 0 {
		s.bytes.Add(bytes)
	}
}

// left is negative while a lender wants back what a join still holds.
func (s *Spare) left() int64 {
	if s == nil {
		return 0
	}
	return s.bytes.Load()
}

// loan is one operator's account with a Spare.
type loan struct {
	// lent is negative for a borrower.
	lent, peak int64
}

// settle lends what is left of a share, or borrows what it lacks. A lender keeps room to double.
func (l *loan) settle(spare *Spare, share, size int64) {
	lent := share - max(size, min(share, 2*size))
	spare.add(lent - l.lent)
	l.lent = lent
}

// lend is settle for an operator that borrows nothing, and keeps its memory when it empties its cache.
func (l *loan) lend(spare *Spare, share, size int64) {
	l.peak = max(l.peak, size)
	l.settle(spare, share, min(l.peak, share))
}
