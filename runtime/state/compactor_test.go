package state

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// backlog is a database that has so many compactions to run.
type backlog struct {
	pebble.DBForCompaction
	left atomic.Int32
}

func (b *backlog) Schedule(grant pebble.CompactionGrantHandle) bool {
	if b.left.Load() == 0 {
		return false
	}
	b.left.Add(-1)
	go grant.Done()
	return true
}

func TestCompactionsWaitOnlyDuringAnUnreadBurst(t *testing.T) {
	small, large := table.Run{Vnodes: data.VnodeRange{Lo: 7, Hi: 8}}, table.Run{Size: burstBytes / 4}
	for name, c := range map[string]struct {
		eachSecond func(*compactor)
		seconds    int
	}{
		"no more files": {func(*compactor) {}, int(burstGap / time.Second)},
		"many files":    {func(c *compactor) { c.noteFile(1, small); c.noteFile(2, small) }, burstDepth},
		"large files":   {func(c *compactor) { c.noteFile(1, large) }, 4},
		"readers":       {func(c *compactor) { c.noteFile(1, small); c.reads.Add(fewReads) }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			db, scheduler := &backlog{}, newCompactor()
			db.left.Store(3)
			scheduler.Register(1, db)
			defer scheduler.Unregister()
			scheduler.noteFile(1, small)
			scheduler.TrySchedule()
			time.Sleep(postponingStep / 2)
			seconds := 0
			for ; db.left.Load() > 0 && seconds < 100; seconds++ {
				c.eachSecond(scheduler)
				time.Sleep(time.Second)
			}
			if seconds != c.seconds {
				t.Errorf("%s: the compactions waited %d s, and not %d", name, seconds, c.seconds)
			}
		})
	}
}
