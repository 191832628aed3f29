package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// upload is one table's part of a Sync.
type upload struct {
	attempt  *attempt
	layers   []*layer
	contents []content
}

// Sync uploads, as runs packed into one object, what the tables' handles have sealed up to a checkpoint and no earlier
// Sync has uploaded. Call it off the data path once they have all sealed it, one checkpoint after the other. A table's
// runs come oldest first; a table without changes has none, and if no table has any, nothing is uploaded. After a
// failed upload it may be called again.
func (s *Store) Sync(ctx context.Context, epoch data.Epoch, tables []table.ID) (map[table.ID][]table.Run, error) {
	var uploads []upload
	defer func() {
		for _, u := range uploads {
			releaseAll(u.contents)
		}
	}()
	for _, id := range slices.Compact(slices.Sorted(slices.Values(tables))) {
		u, err := s.prepareUpload(id, epoch)
		if err != nil {
			return nil, fmt.Errorf("sync checkpoint %d: %w", epoch, err)
		}
		if len(u.layers) > 0 {
			uploads = append(uploads, u)
		}
	}
	runs, err := s.upload(ctx, epoch, uploads)
	for _, u := range uploads {
		err = cmp.Or(u.attempt.failure(), err)
	}
	if err != nil {
		return nil, fmt.Errorf("sync checkpoint %d: %w", epoch, err)
	}
	for _, u := range uploads {
		u.attempt.mu.Lock()
		for _, l := range u.layers {
			l.synced = epoch
		}
		u.attempt.mu.Unlock()
	}
	return runs, nil
}

func (s *Store) prepareUpload(id table.ID, epoch data.Epoch) (upload, error) {
	a, err := s.attempt(id)
	if err != nil {
		return upload{}, err
	}
	if err := a.checkSealed(epoch); err != nil {
		return upload{}, err
	}
	due := func(l *layer) bool { return l.sealed != 0 && l.sealed <= epoch && l.synced == 0 }
	// A large layer is encoded once, into a file that serves both the upload and Pebble.
	for _, l := range a.largeLayers(due) {
		if err := a.spill(l); err != nil {
			a.end(fmt.Errorf("spill to disk: %w", err))
			break
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.failure(); err != nil {
		return upload{}, err
	}
	return upload{a, a.layersWhere(due), a.appendContents(nil, due)}, nil
}

func (a *attempt) checkSealed(epoch data.Epoch) error {
	for _, h := range a.allHandles() {
		h.mu.Lock()
		behind := h.unsealed && h.sealed < epoch
		h.mu.Unlock()
		if behind {
			return fmt.Errorf("table %d: the handle of vnodes %v has not sealed it", a.id, h.vnodes)
		}
	}
	return nil
}

func (a *attempt) largeLayers(wanted func(*layer) bool) []*layer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.layersWhere(func(l *layer) bool {
		return wanted(l) && l.content.buffer != nil && l.content.buffer.bytes >= a.store.largeLayer()
	})
}

// layersWhere is called with the attempt's lock held.
func (a *attempt) layersWhere(wanted func(*layer) bool) (layers []*layer) {
	for _, l := range a.layers {
		if wanted(l) {
			layers = append(layers, l)
		}
	}
	return layers
}

func (s *Store) upload(ctx context.Context, epoch data.Epoch, uploads []upload) (map[table.ID][]table.Run, error) {
	runs := map[table.ID][]table.Run{}
	if len(uploads) == 0 {
		return runs, nil
	}
	first := uploads[0].attempt
	if first.newObjectName == nil {
		return nil, errors.New("the tables were loaded without NewObjectName")
	}
	ctx, stop := first.bind(ctx)
	defer stop()
	name := first.newObjectName()
	return runs, s.options.Bucket.Put(ctx, name, func(w io.Writer) error {
		var offset int64
		for _, u := range uploads {
			for _, group := range groupContents(u.contents) {
				run, err := u.attempt.writeRun(w, group)
				if err != nil {
					return err
				}
				run.Object, run.Offset, run.From, run.To = name, offset, epoch, epoch
				runs[u.attempt.id] = append(runs[u.attempt.id], run)
				offset += run.Size
			}
		}
		return nil
	})
}

// groupContents cuts layers into single files, and stretches of buffers.
func groupContents(contents []content) (groups [][]content) {
	for len(contents) > 0 {
		n := 1
		for n < len(contents) && contents[0].buffer != nil && contents[n].buffer != nil {
			n++
		}
		groups, contents = append(groups, contents[:n]), contents[n:]
	}
	return groups
}

func (a *attempt) writeRun(w io.Writer, group []content) (run table.Run, err error) {
	if file := group[0].file; file != nil {
		run, err = file.run, file.copyTo(w)
	} else {
		run, err = a.writeBuffers(w, group, bloomFilter)
	}
	if err != nil {
		return run, err
	}
	return run, writeTrailer(w, a.id)
}
