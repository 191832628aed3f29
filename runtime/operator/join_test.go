package operator

import (
	"errors"
	"fmt"
	"testing"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/plan"
)

func TestInnerJoinMultipliesWeights(t *testing.T) {
	everyWay(t, joinPlan(plan.InnerJoin, 1, nil), func(j *job) {
		j.push(left, "+2 1|10", "+ 2|20", "+ NULL|30").emits()
		j.push(right, "+3 1|7", "+ NULL|8").emits("+6 1|10|1|7")
		j.push(left, "- 1|10").emits("-3 1|10|1|7")
	})
}

func TestFullJoinPadsExactlyTheRowsWithoutAMatch(t *testing.T) {
	everyWay(t, joinPlan(plan.FullJoin, 1, nil), func(j *job) {
		j.push(left, "+ 1|10").holds("+ 1|10|NULL|NULL")
		j.push(right, "+ 1|7").holds("+ 1|10|1|7")
		j.push(right, "- 1|7").holds("+ 1|10|NULL|NULL")
		j.push(right, "+ 1|7", "+ 1|8").holds("+ 1|10|1|7", "+ 1|10|1|8")
		j.push(right, "- 1|7").holds("+ 1|10|1|8")
		j.push(right, "- 1|8").holds("+ 1|10|NULL|NULL")
		j.push(right, "+ 1|9", "+ NULL|1").push(left, "- 1|10", "+ NULL|2")
		j.holds("+ NULL|NULL|1|9", "+ NULL|NULL|NULL|1", "+ NULL|2|NULL|NULL")
	})
}

func TestUpdatingTheOnlyMatchPadsNothing(t *testing.T) {
	j := startJob(t, joinPlan(plan.LeftJoin, 1, nil), 1, plenty)
	j.push(right, "+ 1|7").push(left, "+ 1|10").emits("+ 1|10|1|7")
	j.push(right, "- 1|7", "+ 1|8").emits("+ 1|10|1|8", "- 1|10|1|7")
	j.push(right, "- 1|8", "+ 1|8").emits()
}

func TestJoinMatchesKeysThatAreSpeltDifferently(t *testing.T) {
	var p planner
	everyWay(t, p.finish(p.join(plan.InnerJoin, p.scan(data.Numeric), p.scan(data.Numeric), 1, nil)), func(j *job) {
		j.push(left, "+ 2.5", "+ 2.50").push(right, "+ 2.500").holds("+ 2.5|2.500", "+ 2.50|2.500")
		j.push(left, "- 2.5").holds("+ 2.50|2.500")
	})
}

func TestFailingJoinConditionRejectsThePair(t *testing.T) {
	positive := operation(t, operation(t, intColumn(1), "/", intColumn(3)), ">", constant(data.Int4, "0"))
	everyWay(t, joinPlan(plan.LeftJoin, 1, positive), func(j *job) {
		j.push(left, "+2 1|10").push(right, "+ 1|0").holds("+2 1|10|NULL|NULL")
		j.quarantined("+2 (1, 10, 1, 0): division by zero")
		j.push(left, "- 1|10").push(right, "- 1|0", "+ 1|5").holds("+ 1|10|1|5")
		j.quarantined()
	})
}

func TestChangeDoesNotReadItsOwnGroup(t *testing.T) {
	j := startJob(t, joinPlan(plan.FullJoin, 1, nil), 1, plenty)
	j.push(right, "+ 1|0").push(left, numbered("+ 1|%d", 0, 5000)...).barrier(true)
	if j.traffic != (traffic{writes: 5001}) {
		t.Fatalf("filling empty tables took %+v", j.traffic)
	}
	j.restart(1)
	j.traffic = traffic{}
	j.push(left, "- 1|77", "+ 1|-77").emits("+ 1|-77|1|0", "- 1|77|1|0")
	if j.traffic.gets+j.traffic.entries+j.traffic.writes > 8 {
		t.Fatalf("one update took %+v", j.traffic)
	}
}

func TestNewKeysCostNoReadAfterEvictions(t *testing.T) {
	const rows = 4000
	j := startJob(t, joinPlan(plan.InnerJoin, 1, nil), 1, 64<<10)
	for lo := 0; lo < rows; lo += 500 {
		j.push(left, numbered("+ %d|1", lo, lo+500)...).push(right, numbered("+ %d|2", rows+lo, rows+lo+500)...).emits()
	}
	if j.traffic.writes < rows || j.traffic.gets > rows/10 {
		t.Errorf("storing %d rows with new keys took %+v", 2*rows, j.traffic)
	}
	j.push(right, numbered("+ %d|2", 0, rows)...).holds(numbered("+ %[1]d|1|%[1]d|2", 0, rows)...)
}

func TestUpdatesDoNotGrowAJoin(t *testing.T) {
	// The groups are walked in the first case, and indexed in the second.
	for _, format := range []string{"%%d|%d", "1|%d%%03d"} {
		j := startJob(t, joinPlan(plan.FullJoin, 1, nil), 1, plenty)
		version := func(sign string, n int) []string { return numbered(sign+fmt.Sprintf(format, n), 0, 500) }
		j.push(left, version("+ ", 100)...).barrier(true)
		side := j.actors[2][0].holders[0].(*join).sides[left]
		before := side.size()
		for n := 100; n < 120; n++ {
			j.push(left, append(version("- ", n), version("+ ", n+1)...)...).barrier(n%3 == 2)
		}
		if side.size() > before*11/10 {
			t.Errorf("%s: the cache grew from %d to %d bytes", format, before, side.size())
		}
	}
}

func TestJoinBorrowsMemoryAndGivesItBack(t *testing.T) {
	const share, rows, lenderShare = 16 << 10, 3000, 1 << 20
	j := startJob(t, joinPlan(plan.InnerJoin, 1, nil), 1, share)
	j.spare = &Spare{}
	j.restart(1)
	var lender loan
	lender.lend(j.spare, lenderShare, 0)
	j.push(left, numbered("+ %d|1", 0, rows)...).barrier(true)
	side := j.actors[2][0].holders[0].(*join).sides[left]
	if side.evictions > 0 || side.size() <= joinCaches*share {
		t.Fatalf("the join holds %d bytes after %d evictions", side.size(), side.evictions)
	}
	lender.lend(j.spare, lenderShare, lenderShare/2)
	if j.barrier(false); side.size() > joinCaches*share || j.spare.left() < 0 {
		t.Errorf("the idle join keeps %d bytes, and %d are to spare", side.size(), j.spare.left())
	}
	j.push(right, numbered("+ %d|2", 0, rows)...).holds(numbered("+ %[1]d|1|%[1]d|2", 0, rows)...)
}

func TestGiantGroupPassesThroughTheCache(t *testing.T) {
	const rows = 3*data.ChunkRows + 5
	for _, memory := range []int64{1000, plenty} {
		j := startJob(t, joinPlan(plan.LeftJoin, 1, nil), 1, memory)
		j.push(left, numbered("+ 1|%d", 0, rows)...).barrier(true)
		j.restart(1)
		j.largest = 0
		j.push(left, "- 1|0", "+ 1|-1").push(right, "+ 1|7")
		j.holds(append(numbered("+ 1|%d|1|7", 1, rows), "+ 1|-1|1|7")...)
		j.traffic = traffic{}
		j.push(right, "- 1|7").holds(append(numbered("+ 1|%d|NULL|NULL", 1, rows), "+ 1|-1|NULL|NULL")...)

		sides := j.actors[2][0].holders[0].(*join).sides
		if held := sides[left].size() + sides[right].size(); held > memory || j.largest > data.ChunkRows {
			t.Errorf("the cache holds %d of %d bytes, and a chunk had %d rows", held, memory, j.largest)
		}
		if memory == plenty && j.traffic.entries > 0 {
			t.Errorf("a group that fits was read again: %+v", j.traffic)
		}
	}
}

func TestJoinRefusesImpossibleWeights(t *testing.T) {
	j := startJob(t, joinPlan(plan.InnerJoin, 0, nil), 1, plenty)
	if err := j.tryPush(left, "- 1|1"); !errors.Is(err, errUnmatchedRetraction) {
		t.Errorf("a retraction of nothing: %v", err)
	}
	j.restart(1)
	if err := j.push(left, "+5000000000 1|1").tryPush(right, "+5000000000 1|1"); !errors.Is(err, errTooManyRows) {
		t.Errorf("more rows than a bigint counts: %v", err)
	}
}
