package operator

import (
	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/pgerr"
)

// smallRead is what a read may hold however much the others do.
const smallRead = 1 << 20

// gauge watches the memory of one operator.
type gauge struct {
	scope *scope
	held  int64
	// more is what it may hold in a job beyond Env.Memory.
	more int64
	// borrows lets it go beyond that too, while the other operators have memory to spare.
	borrows bool
	loan    loan
}

func (g *gauge) share() int64 { return g.scope.Memory + g.more }

// limit returns what a borrower may hold at present.
func (g *gauge) limit() int64 { return max(g.share(), g.share()-g.loan.lent+g.scope.Spare.left()) }

// full reports whether an operator that holds size bytes must move them to its table. Without tables, that is an error.
func (g *gauge) full(size int64) (bool, error) {
	s := g.scope
	if s.Table != nil && g.borrows {
		g.loan.settle(s.Spare, g.share(), size)
		return size > g.share() && (s.Spare == nil || s.Spare.left() < 0), nil
	}
	if s.Table != nil {
		g.loan.lend(s.Spare, g.share(), size)
		return size > g.share(), nil
	}
	switch all := g.set(size); {
	case s.Memory == 0:
	case s.held > s.Memory:
		err := pgerr.New("53200", "out of memory: the query needs more than its limit of %d bytes", s.Memory)
		return false, err.WithHint("Filter the rows, add a LIMIT, or make the query a StreamingJob.")
	case all > s.Memory && s.held >= smallRead:
		err := pgerr.New("53200", "out of memory: the running queries need more than their limit of %d bytes", s.Memory)
		return false, err.WithHint("Try again when fewer large queries are running.")
	}
	return false, nil
}

// release gives back all that a finished operator held.
func (g *gauge) release() { g.set(0) }

// set returns what all reads that share the budget now hold.
func (g *gauge) set(size int64) int64 {
	growth := size - g.held
	g.held = size
	g.scope.held += growth
	if g.scope.shared == nil {
		return g.scope.held
	}
	return g.scope.shared.Add(growth)
}

// scratch counts toward a read's memory the buffers of an operator's expressions, which keep their greatest size.
type scratch struct{ gauge }

// grow leaves out buffers of an everyday size.
func (s *scratch) grow(computed int) (err error) {
	if size := int64(computed); s.scope.read && size > max(s.held, smallRead) {
		_, err = s.full(size)
	}
	return err
}

// holder returns what a read must release, and nil in a job.
func (s *scratch) holder() holder {
	if !s.scope.read {
		return nil
	}
	return s
}

func (*scratch) endEpoch(data.Barrier) error { return nil }
