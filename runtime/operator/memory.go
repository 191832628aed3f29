package operator

import "freshet.dev/freshet/runtime/plan"

// MemoryFor returns the Env.Memory with which all of a plan's operators in one slot stay within a total. more counts the
// caller's own uses of as much, such as a Materialize.
func MemoryFor(p *plan.Plan, total int64, more int) int64 {
	caches := int64(more)
	p.Walk(func(n *plan.Node) {
		switch {
		case n.Join != nil && n.Join.Lookup:
			caches += joinCaches + 1 // for the rows that wait
		case n.Join != nil:
			caches += joinCaches
		case n.Aggregate != nil && n.Aggregate.OnClose != nil:
			caches += closingCaches
		case n.Aggregate != nil || len(n.StateTables()) > 0:
			caches++
		}
	})
	return total / max(caches, 1) * recallShare / (recallShare + 1)
}
