package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

const (
	// keptSnapshots is how many earlier states of a table stay readable.
	keptSnapshots = 8
	// snapshotLife ends them after 30 seconds of epochs, because a snapshot also keeps other tables' garbage.
	snapshotLife data.Epoch = 30_000
)

// snapshot is a table as it was at the epochs in [from, until).
type snapshot struct {
	pebble      *pebble.Snapshot
	from, until data.Epoch
	expires     data.Epoch
}

func closeSnapshots(snapshots []*snapshot) {
	for _, s := range snapshots {
		if s != nil {
			_ = s.pebble.Close()
		}
	}
}

func (a *attempt) expireSnapshots() {
	now := data.Epoch(a.store.newestCommit.Load())
	a.mu.Lock()
	n := max(0, len(a.history)-keptSnapshots)
	for n < len(a.history) && a.history[n].expires < now {
		n++
	}
	expired := slices.Clone(a.history[:n])
	a.history = slices.Delete(a.history, 0, n)
	a.expireRecent(now)
	a.mu.Unlock()
	closeSnapshots(expired)
}

// Read visits the keys in [lo, hi) as of a committed checkpoint; an empty hi is the table's end. It fails with
// ErrNotHere if the store lacks those vnodes, has not yet been told of that commit, or no longer has that state. The
// iterator stays valid whatever happens to the attempt.
func (s *Store) Read(id table.ID, epoch data.Epoch, lo, hi []byte) (table.Iterator, error) {
	a, err := s.attempt(id)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotHere, err)
	}
	keys := newKeyRange(lo, hi)
	if keys.empty() {
		return &iterator{}, nil
	}
	if !a.vnodes.Covers(keys.vnodes()) {
		return nil, fmt.Errorf("vnodes %v of table %d are %w", keys.vnodes(), id, ErrNotHere)
	}
	v, err := a.viewAt(keys, epoch)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotHere, err)
	}
	return v.finish(&iterator{}, keys)
}

func (a *attempt) viewAt(keys keyRange, epoch data.Epoch) (view, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.since <= epoch && epoch <= a.committed {
		var base pebble.Reader = a.copy.db
		if a.stable != nil {
			base = a.stable.pebble
		}
		vnodes := keys.vnodes()
		return a.view(keys, base, func(l *layer) bool {
			return l.sealed != 0 && l.sealed <= epoch && l.handle.vnodes.Overlaps(vnodes)
		})
	}
	for _, s := range a.history {
		if s.from <= epoch && epoch < s.until {
			return a.view(keys, s.pebble, func(*layer) bool { return false })
		}
	}
	return view{}, fmt.Errorf("table %d at epoch %d", a.id, epoch)
}

// view is layers and the Pebble under them, as they were at one moment.
type view struct {
	copy     *workingCopy
	contents []content
	base     cursor // nil if Pebble has nothing
}

// view reads nothing yet, since the attempt's lock is held.
func (a *attempt) view(keys keyRange, base pebble.Reader, wanted func(*layer) bool) (v view, err error) {
	if err := a.failure(); err != nil {
		return v, err
	}
	if a.inPebble {
		if v.base, err = a.copy.cursor(base, a.id, keys); err != nil {
			return v, err
		}
	}
	a.copy.refs.acquire() // the attempt has not ended, so it still has its own
	v.copy, v.contents = a.copy, a.appendContents(nil, wanted)
	return v, nil
}

// appendContents acquires layers, oldest first. The attempt's lock is held.
func (a *attempt) appendContents(dst []content, wanted func(*layer) bool) []content {
	for _, l := range a.layers {
		if wanted(l) {
			dst = append(dst, l.content.acquire())
		}
	}
	return dst
}

// finish hands the view to an iterator, as older than what that has.
func (v view) finish(it *iterator, keys keyRange) (table.Iterator, error) {
	it.release = func() {
		releaseAll(v.contents)
		_ = v.copy.release()
	}
	err := addContents(context.Background(), &it.merger, v.contents, keys)
	if v.base != nil {
		it.merger.add(v.base)
	}
	if err != nil {
		_ = it.Close()
		return nil, err
	}
	return it, nil
}
