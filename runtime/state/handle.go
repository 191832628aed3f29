package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// MaxEntry is the most bytes that a key and its value may have together.
const MaxEntry = 256 << 20

// Handle is one actor's access to its vnodes of one table.
type Handle struct {
	ctx     context.Context
	attempt *attempt
	invalid error // why there is no attempt
	vnodes  data.VnodeRange
	keys    keyRange

	// Reused by Get.
	storedKey, value []byte
	contents         []content

	// mu lets the store take the buffer away when memory is short, also from an actor that is idle.
	mu       sync.Mutex
	buffer   *buffer // nil if nothing was written since the last freeze
	charged  atomic.Int64
	ended    data.Epoch // the last barrier
	opened   data.Epoch // the last barrier before the buffer was made
	sealed   data.Epoch // the last checkpoint
	unsealed bool       // something was written since the last checkpoint
}

var _ table.Handle = (*Handle)(nil)

// Handle returns access to vnodes of a loaded table that no other handle of the attempt has. If that cannot be, every
// call on the handle says why. The context ends waits for memory.
func (s *Store) Handle(ctx context.Context, id table.ID, vnodes data.VnodeRange) *Handle {
	a, err := s.attempt(id)
	if err != nil {
		return &Handle{invalid: err}
	}
	if vnodes.Lo > vnodes.Hi || !a.vnodes.Covers(vnodes) {
		return &Handle{invalid: fmt.Errorf("table %d: vnodes %v are outside the loaded %v", id, vnodes, a.vnodes)}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.ContainsFunc(a.handles, func(other *Handle) bool { return other.vnodes.Overlaps(vnodes) }) {
		return &Handle{invalid: fmt.Errorf("table %d: another handle has some of vnodes %v", id, vnodes)}
	}
	h := &Handle{ctx: ctx, attempt: a, vnodes: vnodes, keys: rangeOfVnodes(vnodes), ended: a.committed, sealed: a.committed}
	a.handles = append(a.handles, h)
	return h
}

// StartedEmpty implements table.Handle.
func (h *Handle) StartedEmpty() bool { return h.invalid == nil && h.attempt.startedEmpty }

func (h *Handle) checkKey(key []byte) error {
	if h.invalid == nil && (len(key) < data.VnodeLen || !h.vnodes.Contains(data.VnodeOfKey(key))) {
		return fmt.Errorf("table %d: a key does not start with one of the handle's vnodes %v", h.attempt.id, h.vnodes)
	}
	return h.invalid
}

// Put implements table.Handle.
func (h *Handle) Put(key, value []byte) error { return h.write(key, value, false) }

// Delete implements table.Handle.
func (h *Handle) Delete(key []byte) error { return h.write(key, nil, true) }

// PutAll implements table.BulkWriter. Each unlock waits for the writes to memory before it, so it locks once for many.
func (h *Handle) PutAll(count int, entry func(i int) (key, value []byte)) (err error) {
	for i := 0; i < count && err == nil; {
		due := false
		h.mu.Lock()
		for ; i < count && !due && err == nil; i++ {
			key, value := entry(i)
			due, err = h.add(key, value, false)
		}
		h.mu.Unlock()
		if due {
			err = h.attempt.makeRoom(h.ctx)
		}
	}
	return err
}

func (h *Handle) write(key, value []byte, deleted bool) error {
	h.mu.Lock()
	due, err := h.add(key, value, deleted)
	h.mu.Unlock()
	if due {
		return h.attempt.makeRoom(h.ctx)
	}
	return err
}

// add reports whether it has charged the budget, after which room is to be made. The handle's lock is held.
func (h *Handle) add(key, value []byte, deleted bool) (due bool, err error) {
	if err := h.checkKey(key); err != nil {
		return false, err
	}
	a := h.attempt
	if size := len(key) + len(value); size > MaxEntry {
		return false, fmt.Errorf("table %d: a row of %d bytes is over the limit of %d", a.id, size, MaxEntry)
	}
	if err := a.failure(); err != nil {
		return false, err
	}
	// The first write is charged too, so that even tiny checkpoints wait when they pile up.
	if due = h.buffer == nil; due {
		h.buffer, h.opened, h.unsealed = newBuffer(h.vnodes), h.ended, true
	}
	h.buffer.after = h.ended
	h.buffer.add(key, value, deleted)
	if due = due || h.buffer.bytes-h.charged.Load() > a.store.budget.step(); due {
		h.charge()
	}
	return due, nil
}

func (h *Handle) charge() {
	h.attempt.store.budget.used.Add(h.buffer.bytes - h.charged.Swap(h.buffer.bytes))
}

// freeze turns the buffer, if there is one, into a layer. The handle's lock is held.
func (h *Handle) freeze() *layer {
	if h.buffer == nil {
		return nil
	}
	h.charge()
	h.buffer.frozen = true
	l := &layer{handle: h, opened: h.opened, latest: h.buffer.after, content: content{buffer: h.buffer}}
	h.buffer = nil
	h.charged.Store(0)
	h.attempt.mu.Lock()
	defer h.attempt.mu.Unlock()
	h.attempt.layers = append(h.attempt.layers, l)
	return l
}

func (h *Handle) discard() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.buffer = nil
	h.attempt.store.budget.free(h.charged.Swap(0))
}

// Seal ends an epoch. At a checkpoint it hands all that was written since the last one to the shared buffer. It never
// waits.
func (h *Handle) Seal(b data.Barrier) error {
	if h.invalid != nil {
		return h.invalid
	}
	a := h.attempt
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = max(h.ended, b.Epoch)
	if err := a.failure(); err != nil || !b.Checkpoint {
		return err
	}
	if h.unsealed {
		h.freeze()
		if err := a.seal(h, b.Epoch); err != nil {
			return err
		}
	}
	h.sealed, h.unsealed = max(h.sealed, b.Epoch), false
	return nil
}

func (a *attempt) seal(h *Handle, epoch data.Epoch) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if closed := max(h.sealed, a.committed); epoch <= closed {
		return fmt.Errorf("table %d: writes cannot go into checkpoint %d, since %d is closed", a.id, epoch, closed)
	}
	for _, l := range a.layers {
		if l.handle == h && l.sealed == 0 {
			l.sealed = epoch
		}
	}
	return nil
}

// Get implements table.Handle.
func (h *Handle) Get(key []byte) (value []byte, found bool, err error) {
	if err := h.checkKey(key); err != nil {
		return nil, false, err
	}
	var c change
	h.mu.Lock()
	if h.buffer != nil {
		c, found = h.buffer.get(key, h.value[:0])
	}
	h.mu.Unlock()
	if !found {
		c, found, err = h.getOlder(key)
	}
	// Checked last: by now Pebble may be another attempt's.
	if err = cmp.Or(h.attempt.failure(), err); err != nil || !found || c.deleted {
		return nil, false, err
	}
	if cap(c.value) <= maxPage {
		h.value = c.value
	}
	return c.value, true, nil
}

// getOlder takes the layers before it asks Pebble, so a layer that moves there meanwhile is seen at least once.
func (h *Handle) getOlder(key []byte) (c change, found bool, err error) {
	a := h.attempt
	if !a.copy.refs.acquire() {
		return c, false, ErrReleased
	}
	defer func() { _ = a.copy.release() }()
	a.mu.Lock()
	h.contents = a.appendContents(h.contents[:0], func(l *layer) bool { return l.handle == h })
	inPebble := a.inPebble
	a.mu.Unlock()
	defer releaseAll(h.contents)

	h.storedKey = appendStoredKey(h.storedKey[:0], a.id, key)
	for _, older := range slices.Backward(h.contents) {
		if older.buffer != nil {
			if c, found = older.buffer.get(key, h.value[:0]); found {
				break
			}
		} else if older.file.filter.lacks(h.storedKey) {
			continue
		} else if c, found, err = older.file.get(a.ctx, h.storedKey, h.value[:0]); found || err != nil {
			break
		}
	}
	if !found && err == nil && inPebble {
		c.value, found, err = a.copy.get(h.storedKey, h.value[:0])
	}
	return c, found, err
}

// Scan implements table.Handle. It leaves out vnodes that are not the handle's; an empty hi is the table's end.
func (h *Handle) Scan(lo, hi []byte) (table.Iterator, error) {
	if h.invalid != nil {
		return nil, h.invalid
	}
	a := h.attempt
	keys := newKeyRange(lo, hi).within(h.keys)
	it := &iterator{}
	if keys.empty() {
		return it, a.failure()
	}
	h.mu.Lock()
	if h.buffer != nil {
		h.buffer.addCursors(&it.merger, keys)
	}
	a.mu.Lock()
	v, err := a.view(keys, a.copy.db, func(l *layer) bool { return l.handle == h })
	a.mu.Unlock()
	h.mu.Unlock()
	if err != nil {
		_ = it.Close()
		return nil, err
	}
	return v.finish(it, keys)
}
