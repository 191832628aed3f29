package state

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// A burst is over once no file has come for burstGap, or it has brought so many files or bytes.
	burstGap                 = 3 * time.Second
	burstFiles, burstBytes   = 24, 512 << 20
	fewReads, postponingStep = 256, 100 * time.Millisecond
)

// compactor runs Pebble's compactions, one at a time. They only pay off for readers, so during a burst of files that
// nobody reads, such as a first copy, they wait, and then merge more files at once.
type compactor struct {
	db pebble.DBForCompaction

	files, bytes, reads atomic.Int64
	lastFile            atomic.Pointer[time.Time]

	done, stop chan struct{}
	mu         sync.Mutex // orders the start of a goroutine and the closing of stop
	running    sync.WaitGroup
}

func newCompactor() *compactor {
	return &compactor{done: make(chan struct{}, 1), stop: make(chan struct{})}
}

func (c *compactor) noteFile(bytes int64) {
	c.files.Add(1)
	c.bytes.Add(bytes)
	c.lastFile.Store(new(time.Now()))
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
	files, bytes, reads := c.files.Load()+burstFiles, c.bytes.Load()+burstBytes, c.reads.Load()+fewReads
	for !c.stopped() && c.files.Load() < files && c.bytes.Load() < bytes && c.reads.Load() < reads {
		if last := c.lastFile.Load(); last == nil || time.Since(*last) >= burstGap {
			return
		}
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
