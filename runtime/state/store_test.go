package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"freshet.dev/freshet/runtime/bucket/buckettest"
	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

func TestSyncUploadsOneObjectOrNone(t *testing.T) {
	r := newRig(t, 0)
	a, b, idle := r.start(1), r.start(2), r.start(3)
	r.fill(a, rows{}, 0, 10)
	r.fill(b, rows{}, 0, 20)
	r.checkpoint(a, b, idle)
	r.checkpoint(a, b, idle)
	if puts := r.bucket.Count(buckettest.Put); puts != 1 || len(r.runs) != 2 {
		t.Fatalf("%d uploads gave %v", puts, r.runs)
	}
	if run := r.runs[2][0]; run.Offset != r.runs[1][0].Size || run.Entries != 20 || run.From != 10 || run.To != 10 {
		t.Errorf("the second run is %+v", run)
	}
	if !a.StartedEmpty() || r.start(1).StartedEmpty() {
		t.Error("only the first attempt starts empty")
	}
}

func TestReadAtCheckpoints(t *testing.T) {
	r := newRig(t, 0)
	h := r.start(1)
	states, want := map[data.Epoch]rows{}, rows{}
	for i := range keptSnapshots + 2 {
		r.fill(h, want, i, i+5)
		r.checkpoint(h)
		states[r.epoch] = maps.Clone(want)
	}
	r.settle()
	r.fill(h, rows{}, 0, 100)
	for epoch := data.Epoch(20); epoch <= r.epoch; epoch += 10 {
		states[epoch].are(t)(r.Read(1, epoch, nil, nil))
	}
	notHere := func(id table.ID, epoch data.Epoch) {
		t.Helper()
		if _, err := r.Read(id, epoch, nil, nil); !errors.Is(err, ErrNotHere) {
			t.Errorf("table %d at %d: %v", id, epoch, err)
		}
	}
	notHere(1, 10)
	notHere(1, r.epoch+1)
	notHere(2, r.epoch)

	r.Commit(r.epoch+2*snapshotLife, []table.ID{1})
	r.background.Wait()
	notHere(1, r.epoch-10)
	want.are(t)(r.Read(1, r.epoch, nil, nil))
	want.are(t)(r.Read(1, r.epoch+snapshotLife, nil, nil))

	check(t, r.load(data.VnodeRange{Hi: 128}, 1))
	notHere(1, r.epoch)
}

func TestIteratorOutlivesAttemptAndStore(t *testing.T) {
	r := newRig(t, 256<<10)
	h := r.start(1)
	want := r.fill(h, rows{}, 0, 5000)
	r.checkpoint(h)
	it, err := r.Read(1, r.epoch, nil, nil)
	check(t, r.Retain(func(table.ID) bool { return false }))
	if ids, err := r.copy.tables(); err != nil || len(ids) != 0 {
		t.Errorf("Pebble still has %v, %v", ids, err)
	}
	check(t, r.Close())
	r.config.Cache.Close()
	want.are(t)(it, err)
}

func TestPagesAreNotUsedAgainWhileTheyAreRead(t *testing.T) {
	r := newRig(t, 64<<20)
	h := r.start(1)
	// One vnode gets enough for pages of every size.
	put := func(letter string) rows {
		all := rows{}
		for n := range 2000 {
			all[fmt.Sprintf("\x00\x07%04d", n)] = strings.Repeat(letter, 100)
		}
		keys := slices.Collect(maps.Keys(all))
		check(t, h.PutAll(len(keys), func(i int) (key, value []byte) { return []byte(keys[i]), []byte(all[keys[i]]) }))
		return all
	}
	want := put("a")
	open, openErr := h.Scan(nil, nil)
	value, _, err := h.Get([]byte("\x00\x071999"))
	check(t, err)
	r.seal(h)
	frozen, frozenErr := h.Scan(nil, nil)
	for _, letter := range []string{"b", "c", "d"} {
		r.checkpoint(h)
		r.settle()
		put(letter)
	}
	want.are(t)(open, openErr)
	want.are(t)(frozen, frozenErr)
	if put("e"); string(value) != strings.Repeat("a", 100) {
		t.Errorf("a value has become %q", value)
	}
}

func TestSpilledLayersHoldTheirFiltersUntilTheyGo(t *testing.T) {
	r := newRig(t, 256<<10)
	h := r.start(1)
	want := r.fill(h, rows{}, 0, 5000)
	for n := range 6000 {
		key := rowKey(nil, n)
		if value, found, err := h.Get(key); err != nil || found != (n < 5000) || string(value) != want[string(key)] {
			t.Fatalf("row %d is %q, %v, %v", n, value, found, err)
		}
	}
	if held := r.filterBytes.Load(); held == 0 || held > r.options.Memory/filtersShare {
		t.Errorf("the filters take %d bytes", held)
	}
	if check(t, r.Close()); r.filterBytes.Load() != 0 {
		t.Errorf("%d bytes of filters are left", r.filterBytes.Load())
	}
}

func TestWaitEpoch(t *testing.T) {
	r := newRig(t, 0)
	h, other := r.start(1), r.start(2)
	waited := make(chan error)
	for _, epoch := range []data.Epoch{5, 1000} {
		go func() { waited <- r.WaitEpoch(r.ctx, 1, epoch) }()
	}
	r.checkpoint(h)
	check(t, <-waited)
	cancelled, cancel := context.WithCancel(r.ctx)
	cancel()
	if err := r.WaitEpoch(cancelled, 2, 5); !errors.Is(err, context.Canceled) {
		t.Errorf("a table that was not committed: %v", err)
	}
	r.Release([]table.ID{1})
	for _, err := range []error{<-waited, h.Put(rowKey(nil, 1), nil), h.Seal(data.Barrier{Epoch: 99})} {
		if !errors.Is(err, ErrReleased) {
			t.Errorf("after Release: %v", err)
		}
	}
	r.fill(other, rows{}, 0, 10).are(t)(other.Scan(nil, nil))
}

func TestLoadReadsOnlyWhatIsNew(t *testing.T) {
	r := newRig(t, 0)
	h, want := r.start(1), rows{}
	for i := range 4 {
		r.fill(h, want, 10*i, 10*i+20)
		r.checkpoint(h)
	}
	r.settle()
	r.fill(h, want, 5, 15)
	r.record(r.epoch+10, r.sync(r.seal(h)...))
	r.merge(1, 3, 5) // straddles what Pebble has
	r.reopen()
	for _, wantReads := range []int{1, 0} {
		if reads := r.reads(func() { h = r.start(1) }); reads != wantReads {
			t.Errorf("%d reads, want %d", reads, wantReads)
		}
		want.are(t)(h.Scan(nil, nil))
	}
}

func TestLoadAfterUnseenTombstonesWereDropped(t *testing.T) {
	for name, deleted := range map[string]int{"some rows": 5, "all rows": 10} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 0)
			h := r.start(1)
			want := r.fill(h, rows{}, 0, 10)
			r.checkpoint(h)
			r.settle()
			for n := range deleted {
				check(t, h.Delete(rowKey(nil, n)))
				delete(want, string(rowKey(nil, n)))
			}
			r.record(20, r.sync(r.seal(h)...))
			r.fill(h, want, 20, 30)
			r.record(30, r.sync(r.seal(h)...))
			r.merge(1, 0, 2)
			want.are(t)(r.start(1).Scan(nil, nil))
		})
	}
}

func TestMemoryStaysBoundedWhileCommitsStall(t *testing.T) {
	const memory = 512 << 10
	r := newRig(t, memory)
	idle, h := r.start(1), r.start(2)
	few, want := r.fill(idle, rows{}, 0, 800), rows{}
	for checkpoint := range 60 {
		for n := 300 * checkpoint; n < 300*checkpoint+300; n++ {
			if r.fill(h, want, n, n+1); r.Buffered() > memory+r.budget.step() {
				t.Fatalf("%d bytes are buffered", r.Buffered())
			}
		}
		r.record(r.epoch+10, r.sync(r.seal(h)...))
	}
	few.are(t)(idle.Scan(nil, nil))
	want.are(t)(h.Scan(nil, nil))
	r.checkpoint(idle, h)
	r.settle()
	want.are(t)(r.Read(2, r.epoch, nil, nil))
	if r.Buffered() != 0 {
		t.Errorf("%d bytes are buffered after the commit", r.Buffered())
	}
}

func TestRowLargerThanMemory(t *testing.T) {
	r := newRig(t, 64<<10)
	h, key, value := r.start(1), rowKey(nil, 1), make([]byte, 3<<20)
	check(t, h.Put(key, value))
	r.checkpoint(h)
	rows{string(key): string(value)}.are(t)(r.start(1).Scan(nil, nil))
}

// Each checkpoint gives all rows one value, so a read that mixes two is seen.
func TestReadsAreWholeWhileWritesGoOn(t *testing.T) {
	const count = 600
	r := newRig(t, 256<<10)
	h := r.start(1)
	state := func(epoch data.Epoch) rows {
		all := rows{}
		for n := range count * min(int(epoch), 1) {
			all[string(rowKey(nil, n))] = string(rowKey(nil, int(epoch)))
		}
		return all
	}
	var committed atomic.Int64
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				epoch := data.Epoch(committed.Load())
				got, err := drain(r.Read(1, epoch, nil, nil))
				if !errors.Is(err, ErrNotHere) && (err != nil || !maps.Equal(got, state(epoch))) {
					t.Errorf("epoch %d: %d rows that differ, %v", epoch, len(got), err)
					return
				}
			}
		})
	}
	for range 60 {
		for key, value := range state(r.epoch + 10) {
			check(t, h.Put([]byte(key), []byte(value)))
		}
		r.checkpoint(h)
		committed.Store(int64(r.epoch))
	}
}

func TestPutDoesNotAllocate(t *testing.T) {
	h := newRig(t, 256<<20).start(1)
	const puts = 100_000
	key, value, n := rowKey(nil, 0), make([]byte, 100), 0
	allocations := testing.AllocsPerRun(1, func() {
		for range puts {
			n++
			if err := h.Put(rowKey(key[:0], n), value); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations > puts/50 {
		t.Errorf("%v allocations for %d puts", allocations, puts)
	}
}

func TestMisuseIsRefused(t *testing.T) {
	r := newRig(t, 0)
	half, key := data.VnodeRange{Hi: 128}, rowKey(nil, 0)
	wantError(t, r.Handle(r.ctx, 1, half).Put(key, nil), "not loaded")
	wantError(t, r.load(data.VnodeRange{Hi: 257}, 1), "do not exist")
	wantError(t, r.Load(r.ctx, Load{Epoch: 5, Tables: map[table.ID][]table.Run{1: {{To: 6}}}}), "after the attempt's start")
	_, err := Open(r.config)
	wantError(t, err, "another worker")

	check(t, r.load(half, 1))
	wantError(t, r.Handle(r.ctx, 1, data.AllVnodes()).Put(key, nil), "outside")
	h := r.Handle(r.ctx, 1, half)
	wantError(t, r.Handle(r.ctx, 1, half).Put(key, nil), "another handle")
	wantError(t, h.Put(data.AppendVnode(nil, 128), nil), "vnodes")
	wantError(t, h.Delete([]byte{0}), "vnodes")
	wantError(t, h.Put(key, make([]byte, MaxEntry)), "over the limit")

	check(t, h.Put(key, nil))
	_, err = r.Sync(r.ctx, 10, []table.ID{1})
	wantError(t, err, "has not sealed")
	wantError(t, h.Seal(data.Barrier{Checkpoint: true}), "closed")
	r.Commit(10, r.seal(h))
	wantError(t, h.Put(key, nil), "committed without this attempt's writes")
	rows{}.are(t)(r.start(1).Scan(nil, nil))
}
