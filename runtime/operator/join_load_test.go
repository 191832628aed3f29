package operator

import (
	"fmt"
	"slices"
	"testing"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/plan"
)

func TestMissesLoadAColdJoin(t *testing.T) {
	const keys, step, probes = 3000, 130, 5
	for kind, memory := range map[data.Kind]int64{data.Int4: plenty, data.Text: plenty, data.Numeric: plenty, data.Float8: 512 << 10} {
		var p planner
		j := startJob(t, p.finish(p.join(plan.InnerJoin, p.scan(kind, data.Int4), p.scan(kind, data.Int4), 1, nil)), 1, plenty)
		// With three rows in each group, a step ends within one.
		for _, format := range []string{"+ %d|1", "+ %d|2", "+ %d|3"} {
			j.push(left, numbered(format, 0, keys)...)
		}
		j.barrier(true)
		j.memory = memory
		j.restart(1)
		var want []string
		for lo := 0; lo+step <= keys; lo += step {
			j.traffic = traffic{}
			j.push(left, slices.Concat(numbered("- %d|2", lo, lo+step), numbered("+ %d|4", lo, lo+step))...)
			j.push(right, numbered("+ %d|7", lo, lo+probes)...)
			for _, value := range []int{1, 3, 4} {
				want = append(want, numbered(fmt.Sprintf("+ %%[1]d|%d|%%[1]d|7", value), lo, lo+probes)...)
			}
		}
		if memory == plenty && j.traffic != (traffic{writes: step}) {
			t.Errorf("%v: the last changes took %+v", kind, j.traffic)
		}
		j.holds(want...)
	}
}
