package state

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

const (
	// A burst is over once no file has come for burstGap, or it has covered a vnode burstDepth times or brought burstBytes.
	burstGap   = 3 * time.Second
	burstDepth = 24
	burstBytes = 512 << 20
	// fewReads do not end it, since they lose less to the extra files than one compaction costs.
	fewReads = 32 << 10
	// readsPerScan weighs a scan, which no filter spares a block of each file.
	readsPerScan   = 32
	postponingStep = 100 * time.Millisecond
)

// compactor runs Pebble's compactions, one at a time. They only pay off for readers, so during a burst of files that
// nobody reads, such as a first copy, they wait, and then merge more files at once.
type compactor struct {
	db pebble.DBForCompaction

	reads      atomic.Int64
	done, stop chan struct{}
	running    sync.WaitGroup

	// mu also orders the start of a goroutine and the closing of stop.
	mu       sync.Mutex
	lastFile time.Time
	// burst is nil until a compaction has waited.
	burst *burst
}

// burst is the files that have come since a compaction began to wait.
type burst struct {
	depths map[covered]int
	bytes  int64
	large  bool
}

type covered struct {
	table table.ID
	vnode data.Vnode
}

func newCompactor() *compactor {
	return &compactor{done: make(chan struct{}, 1), stop: make(chan struct{})}
}

func (c *compactor) noteFile(id table.ID, run table.Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastFile = time.Now()
	if b := c.burst; b != nil {
		for at := (covered{id, run.Vnodes.Lo}); at.vnode < run.Vnodes.Hi; at.vnode++ {
			b.depths[at]++
			b.large = b.large || b.depths[at] >= burstDepth
		}
		b.bytes += run.Size
		b.large = b.large || b.bytes >= burstBytes
	}
}

func (c *compactor) burstGoesOn() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.burst.large && time.Since(c.lastFile) < burstGap
}

// Register implements pebble.CompactionScheduler.
func (c *compactor) Register(_ int, db pebble.DBForCompaction) { c.db = db }

// Unregister implements pebble.CompactionScheduler.
func (c *compactor) Unregister() {
	c.mu.Lock()
	close(c.stop)
	c.mu.Unlock()
	c.running.Wait()
}

// TrySchedule implements pebble.CompactionScheduler. Once refused, Pebble does not ask again until Schedule has found no work.
func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped() {
		c.burst = &burst{depths: map[covered]int{}}
		c.running.Go(c.run)
	}
	return false, nil
}

func (c *compactor) stopped() bool {
	select {
	case <-c.stop:
		return true
	default:
		return false
	}
}

func (c *compactor) run() {
	c.awaitEndOfBurst()
	for !c.stopped() && c.db.Schedule(c) {
		select {
		case <-c.done:
		case <-c.stop:
		}
	}
}

func (c *compactor) awaitEndOfBurst() {
	for reads := c.reads.Load() + fewReads; !c.stopped() && c.reads.Load() < reads && c.burstGoesOn(); {
		select {
		case <-time.After(postponingStep):
		case <-c.stop:
		}
	}
}

// Done implements pebble.CompactionGrantHandle.
func (c *compactor) Done() { c.done <- struct{}{} }

// UpdateGetAllowedWithoutPermission implements pebble.CompactionScheduler. The number allowed is always one.
func (*compactor) UpdateGetAllowedWithoutPermission() {}

// Started implements pebble.CompactionGrantHandle.
func (*compactor) Started() {}

// MeasureCPU implements pebble.CompactionGrantHandle.
func (*compactor) MeasureCPU(pebble.CompactionGoroutineKind) {}

// CumulativeStats implements pebble.CompactionGrantHandle.
func (*compactor) CumulativeStats(pebble.CompactionGrantHandleStats) {}
