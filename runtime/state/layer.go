package state

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/sstable"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// layer is writes of one handle that no longer change, and that Pebble does not have yet.
type layer struct {
	handle *Handle
	// opened and latest are the last barriers before its first and its last write.
	opened, latest data.Epoch
	spilling       sync.Mutex

	// The attempt's lock guards these.
	content content    // zero once the layer is gone
	sealed  data.Epoch // its checkpoint; zero while that is open
	synced  data.Epoch // the checkpoint under which it was uploaded; zero before
}

// content is a layer's changes, in memory or in a file.
type content struct {
	buffer *buffer
	file   *runFile
}

// acquire keeps the content readable until releaseAll. The attempt's lock is held.
func (c content) acquire() content {
	if c.file != nil {
		c.file.refs.acquire()
	} else if c.buffer != nil {
		c.buffer.refs.acquire()
	}
	return c
}

func releaseAll(contents []content) {
	for _, c := range contents {
		if c.file != nil {
			c.file.release()
		} else if c.buffer != nil {
			c.buffer.release()
		}
	}
	clear(contents)
}

// detach empties layers that have left the attempt, and returns their contents to release. Its lock is held.
func (a *attempt) detach(layers []*layer) (contents []content) {
	for _, l := range layers {
		if l.content.buffer != nil {
			a.store.budget.free(l.content.buffer.bytes)
		}
		contents, l.content = append(contents, l.content), content{}
	}
	return contents
}

// addContents adds layers, given oldest first, to a merge.
func addContents(ctx context.Context, m *merger, contents []content, keys keyRange) error {
	for _, c := range slices.Backward(contents) {
		if c.buffer != nil {
			c.buffer.addCursors(m, keys)
			continue
		}
		changes, err := c.file.cursor(ctx, keys)
		if err != nil {
			return err
		}
		m.add(changes)
	}
	return nil
}

// withChanges runs work on the merge of layers, given oldest first.
func withChanges(ctx context.Context, contents []content, work func(cursor) error) error {
	var changes merger
	defer func() { _ = changes.close() }()
	if err := addContents(ctx, &changes, contents, allKeys); err != nil {
		return err
	}
	return work(&changes)
}

// spill moves a layer from memory to a file.
func (a *attempt) spill(l *layer) error {
	l.spilling.Lock()
	defer l.spilling.Unlock()
	a.mu.Lock()
	held := []content{l.content.acquire()}
	a.mu.Unlock()
	defer releaseAll(held)
	inMemory := held[0].buffer
	if inMemory == nil {
		return nil
	}
	return a.pinned(func() error {
		filter := a.store.newHeldFilter()
		file, err := newRunFile(a.ctx, a.store.spillDir(), a.copy.cache, a.id, func(w io.Writer) (table.Run, error) {
			return a.writeBuffers(w, held, filter)
		})
		if err != nil {
			filter.release()
			return err
		}
		file.filter = filter
		a.mu.Lock()
		gone := l.content.buffer == nil
		if !gone {
			l.content = content{file: file}
			a.store.budget.free(inMemory.bytes)
			inMemory.release()
		}
		a.mu.Unlock()
		if gone {
			file.release()
		}
		return nil
	})
}

func (a *attempt) writeBuffers(w io.Writer, buffers []content, filter sstable.FilterPolicy) (run table.Run, err error) {
	err = withChanges(a.ctx, buffers, func(changes cursor) (err error) {
		run, err = writeSSTable(w, a.id, changes, filter)
		return err
	})
	return run, err
}
