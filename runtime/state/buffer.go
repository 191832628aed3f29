package state

import (
	"sync/atomic"

	"freshet.dev/freshet/runtime/data"
)

// buffer holds writes in memory, apart for each vnode, which sorts them by their first two bytes for free and keeps
// each later sort within the processor's cache. Until it is frozen its handle's lock guards it; afterwards anyone may
// read it. Its pages are used again after the last reference.
type buffer struct {
	first  data.Vnode
	arenas []*arena // by vnode, from first; nil where nothing was written
	bytes  int64
	after  data.Epoch // the last barrier before the latest write
	frozen bool
	scans  atomic.Int32 // open cursors, under which an index must not change in place
	refs   refCount
}

func newBuffer(vnodes data.VnodeRange) *buffer {
	n := int(vnodes.Hi - vnodes.Lo)
	return &buffer{first: vnodes.Lo, arenas: make([]*arena, n), bytes: int64(8 * n)}
}

func (b *buffer) release() {
	if !b.refs.release() {
		return
	}
	for _, a := range b.arenas {
		for i := 0; a != nil && i < len(a.pages); i++ {
			a.pages[i].recycle()
		}
	}
	b.arenas = nil
}

func (b *buffer) add(key, value []byte, deleted bool) {
	slot := &b.arenas[data.VnodeOfKey(key)-b.first]
	if *slot == nil {
		*slot = &arena{opened: b.after, latest: b.after}
		b.bytes += arenaOverhead
	} else if (*slot).latest != b.after {
		(*slot).mark(b.after)
		b.bytes += markOverhead
	}
	b.bytes += (*slot).add(key, value, deleted)
}

// indexed returns a vnode's arena with all its writes in order, or nil.
func (b *buffer) indexed(vnode data.Vnode) *arena {
	a := b.arenas[vnode-b.first]
	switch {
	case a == nil:
	case b.frozen:
		a.finishing.Do(func() { a.finish(b.scans.Load() > 0) })
	default:
		a.index(b.scans.Load() > 0)
	}
	return a
}

// get returns a change whose value outlives the buffer, because it is in dst or in a page that is not used again.
func (b *buffer) get(key, dst []byte) (c change, found bool) {
	if a := b.indexed(data.VnodeOfKey(key)); a != nil {
		if c, found = a.get(key); found && len(c.value) <= maxPage {
			c = change{value: append(dst, c.value...), deleted: c.deleted}
		}
	}
	return c, found
}

func (b *buffer) clip(vnodes data.VnodeRange) data.VnodeRange {
	return data.VnodeRange{Lo: max(vnodes.Lo, b.first), Hi: min(vnodes.Hi, b.first+data.Vnode(len(b.arenas)))}
}

// addCursors adds the buffer's changes in a range to a merge, as older than what it has. If the buffer is frozen, the
// caller has a reference for as long as the merge is open.
func (b *buffer) addCursors(m *merger, keys keyRange) {
	vnodes := b.clip(keys.vnodes())
	if b.frozen {
		m.add(&frozenCursor{buffer: b, keys: keys, rest: vnodes})
		return
	}
	var indexes [2][]stretch
	for vnode := vnodes.Lo; vnode < vnodes.Hi; vnode++ {
		if a := b.indexed(vnode); a != nil {
			for i, entries := range [...][]entry{a.recent, a.settled} {
				if s := a.within(entries, vnode, keys); len(s.entries) > 0 {
					indexes[i] = append(indexes[i], s)
				}
			}
		}
	}
	for _, stretches := range indexes {
		if len(stretches) > 0 {
			b.scans.Add(1)
			b.refs.acquire()
			m.add(&openCursor{buffer: b, rest: stretches})
		}
	}
}

// pagesBefore returns the records of some vnodes that were written before a barrier. Writes only append, so the result
// needs a reference, but not the handle's lock.
func (b *buffer) pagesBefore(barrier data.Epoch, vnodes data.VnodeRange) (pages [][]byte) {
	vnodes = b.clip(vnodes)
	for vnode := vnodes.Lo; vnode < vnodes.Hi; vnode++ {
		if a := b.arenas[vnode-b.first]; a != nil {
			pages = a.appendPagesBefore(pages, barrier)
		}
	}
	return pages
}

// stretch is part of one of an arena's sorted indexes.
type stretch struct {
	arena   *arena
	entries []entry
}

func (s *stretch) take() change {
	first := s.entries[0]
	s.entries = s.entries[1:]
	return s.arena.change(first)
}

// openCursor reads an index of a buffer as it was, while that takes more writes.
type openCursor struct {
	buffer *buffer
	rest   []stretch
}

func (c *openCursor) next(out *change) (bool, error) {
	if len(c.rest) == 0 {
		return false, nil
	}
	if *out = c.rest[0].take(); len(c.rest[0].entries) == 0 {
		c.rest = c.rest[1:]
	}
	return true, nil
}

func (c *openCursor) close() error {
	c.buffer.scans.Add(-1)
	c.buffer.release()
	return nil
}

// frozenCursor sorts each vnode as it comes to it, which brings the records into the processor's cache for the reader.
type frozenCursor struct {
	buffer  *buffer
	keys    keyRange
	rest    data.VnodeRange
	current stretch
}

func (c *frozenCursor) next(out *change) (bool, error) {
	for ; len(c.current.entries) == 0; c.rest.Lo++ {
		if c.rest.Lo >= c.rest.Hi {
			return false, nil
		}
		if a := c.buffer.indexed(c.rest.Lo); a != nil {
			c.current = a.within(a.settled, c.rest.Lo, c.keys)
		}
	}
	*out = c.current.take()
	return true, nil
}

func (*frozenCursor) close() error { return nil }
