package state

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

const (
	// recentLife is how long layers stay after Pebble has them, and wantedFor how long after a reader's last call they do.
	recentLife data.Epoch = 10_000
	wantedFor  data.Epoch = 60_000
	// recentShare is the part of Options.Memory that they may take beyond it.
	recentShare = 8
)

// recentLayers keeps applied layers for readers of Changes, whose checkpoint may be a few behind. It is empty unless
// there are such readers. The attempt's lock guards it.
type recentLayers struct {
	layers []writes
	// since is the checkpoint after which no write is missing from these and the attempt's layers.
	since       data.Epoch
	wantedUntil data.Epoch
}

// writes is a layer as it was at one moment.
type writes struct {
	content
	opened, latest, sealed data.Epoch
}

func (l *layer) writes() writes { return writes{l.content, l.opened, l.latest, l.sealed} }

// keepRecent takes layers that Pebble now has. The attempt's lock is held.
func (a *attempt) keepRecent(applied []*layer) {
	s, r := a.store, &a.recent
	for _, l := range applied {
		b := l.content.buffer
		if b == nil || l.sealed > r.wantedUntil || s.recentBytes.Load()+b.bytes > s.options.Memory/recentShare {
			r.since = max(r.since, l.sealed)
			continue
		}
		s.recentBytes.Add(b.bytes)
		l.content.acquire()
		r.layers = append(r.layers, l.writes())
	}
}

// expireRecent is called with the attempt's lock held.
func (a *attempt) expireRecent(now data.Epoch) {
	n := 0
	for n < len(a.recent.layers) && a.recent.layers[n].sealed <= max(a.recent.since, now-recentLife) {
		n++
	}
	a.forgetRecent(n)
}

// forgetRecent drops the oldest n. The attempt's lock is held.
func (a *attempt) forgetRecent(n int) {
	r := &a.recent
	for _, w := range r.layers[:n] {
		a.store.recentBytes.Add(-w.buffer.bytes)
		r.since = max(r.since, w.sealed)
		w.buffer.release()
	}
	r.layers = slices.Delete(r.layers, 0, n)
}

// ExpectChanges makes the store keep the tables' writes for some seconds after their commit, for the next minute.
func (s *Store) ExpectChanges(tables []table.ID) {
	for _, id := range tables {
		if a, err := s.attempt(id); err == nil {
			a.mu.Lock()
			a.recent.wantedUntil = a.committed + wantedFor
			a.mu.Unlock()
		}
	}
}

// Visit receives one write. Its arguments are only lent.
type Visit func(key, value []byte, deleted bool) error

// Changes visits the writes to keys in [lo, hi) that came after a checkpoint and before a barrier, committed or not.
// Each key's come oldest first. It fails with ErrNotHere if a handle has yet to seal that barrier, or if the store can no
// longer tell those writes from others.
func (s *Store) Changes(ctx context.Context, id table.ID, after, through data.Epoch, lo, hi []byte, visit Visit) error {
	a, err := s.attempt(id)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotHere, err)
	}
	keys := newKeyRange(lo, hi)
	if keys.empty() {
		return nil
	}
	if !a.vnodes.Covers(keys.vnodes()) {
		return fmt.Errorf("vnodes %v of table %d are %w", keys.vnodes(), id, ErrNotHere)
	}
	if !a.copy.refs.acquire() {
		return fmt.Errorf("%w: %w", ErrNotHere, ErrReleased)
	}
	defer func() { _ = a.copy.release() }()
	for _, h := range a.allHandles() {
		if own := keys.within(h.keys); !own.empty() && err == nil {
			err = changeScan{after, through, own, visit}.run(ctx, h)
		}
	}
	return err
}

// changeScan is one handle's part of Changes.
type changeScan struct {
	after, through data.Epoch
	keys           keyRange
	visit          Visit
}

func (c changeScan) run(ctx context.Context, h *Handle) error {
	layers, open, held, err := c.gather(h)
	defer releaseAll(held)
	for i := 0; i < len(layers) && err == nil; i++ {
		switch w := layers[i]; {
		case w.buffer != nil:
			err = c.visitPages(w.buffer.pagesBefore(c.through, c.keys.vnodes()))
		case w.latest < c.through:
			err = c.visitFile(ctx, w.file)
		default:
			err = fmt.Errorf("the writes of table %d around epoch %d are in one file, and %w", h.attempt.id, c.through, ErrNotHere)
		}
	}
	if err != nil {
		return err
	}
	return c.visitPages(open)
}

// gather returns the layers that hold wanted writes, oldest first, and those in the handle's buffer. It acquires them all.
func (c changeScan) gather(h *Handle) (layers []writes, open [][]byte, held []content, err error) {
	a := h.attempt
	h.mu.Lock()
	defer h.mu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx.Err() != nil || h.ended < c.through || c.after < a.recent.since {
		return nil, nil, nil, fmt.Errorf("the writes of table %d from %d to %d are %w", a.id, c.after, c.through, ErrNotHere)
	}
	wanted := func(w writes) bool { return (w.sealed == 0 || w.sealed > c.after) && w.opened < c.through }
	for _, w := range a.recent.layers {
		if wanted(w) && h.vnodes.Contains(w.buffer.first) {
			layers = append(layers, w)
		}
	}
	for _, l := range a.layers {
		if l.handle == h && wanted(l.writes()) {
			layers = append(layers, l.writes())
		}
	}
	for _, w := range layers {
		held = append(held, w.acquire())
	}
	if h.buffer != nil {
		open, held = h.buffer.pagesBefore(c.through, c.keys.vnodes()), append(held, content{buffer: h.buffer}.acquire())
	}
	return layers, open, held, nil
}

func (c changeScan) visitPages(pages [][]byte) error {
	for _, page := range pages {
		for len(page) > 0 {
			w := changeAt(page)
			page = page[recordHeaderLen+len(w.key)+len(w.value):]
			if bytes.Compare(w.key, c.keys.lo) < 0 || bytes.Compare(w.key, c.keys.hi) >= 0 {
				continue
			}
			if err := c.visit(w.key, w.value, w.deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c changeScan) visitFile(ctx context.Context, file *runFile) error {
	changes, err := file.cursor(ctx, c.keys)
	if err != nil {
		return err
	}
	defer func() { _ = changes.close() }()
	for {
		var w change
		if ok, err := changes.next(&w); !ok || err != nil {
			return err
		}
		if err := c.visit(w.key, w.value, w.deleted); err != nil {
			return err
		}
	}
}
