package state

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

const (
	batchLen = 96 << 10
	// memTableOverhead is roughly what a memtable spends on an entry beside its bytes.
	memTableOverhead = 48
	markerLen        = 12
)

// marker says that Pebble holds a table's vnodes with every change up to a checkpoint:
//
//	| table id (8) | ff ff |  →  | first vnode (2) | end vnode (2) | epoch (8) |
//
// A crash loses the newest batches, yet keeps later ingests. The marker is always written by batch, after its data,
// so it survives only if its data does. Data may be ahead of it, but is committed, and rolling forward rewrites it.
type marker struct {
	vnodes data.VnodeRange
	epoch  data.Epoch
}

func markerKey(id table.ID) []byte { return appendStoredKey(nil, id, []byte{0xff, 0xff}) }

// tableWriter changes one table of a working copy. It outlives attempts, which take turns by holding mu.
type tableWriter struct {
	id   table.ID
	copy *workingCopy

	mu         sync.Mutex
	inMemTable bool // some of the table's data may not be flushed
}

// marker returns the zero marker if there is none.
func (w *tableWriter) marker() (marker, error) {
	value, _, err := w.copy.get(markerKey(w.id), nil)
	if err != nil || len(value) != markerLen {
		return marker{}, err
	}
	vnodes := data.VnodeRange{Lo: data.VnodeOfKey(value), Hi: data.VnodeOfKey(value[2:])}
	return marker{vnodes, data.Epoch(binary.BigEndian.Uint64(value[4:]))}, nil
}

func (w *tableWriter) setMarker(ctx context.Context, m marker) error {
	batch := w.copy.db.NewBatch()
	if m == (marker{}) {
		_ = batch.Delete(markerKey(w.id), nil) // only an indexed batch can fail
	} else {
		value := data.AppendVnode(data.AppendVnode(nil, m.vnodes.Lo), m.vnodes.Hi)
		_ = batch.Set(markerKey(w.id), binary.BigEndian.AppendUint64(value, uint64(m.epoch)), nil)
	}
	defer func() { _ = batch.Close() }()
	return w.commit(ctx, batch)
}

func (w *tableWriter) commit(ctx context.Context, batch *pebble.Batch) error {
	size := int64(batch.Len()) + int64(batch.Count())*memTableOverhead
	if err := batch.Commit(pebble.NoSync); err != nil {
		return w.copy.fail(err)
	}
	if w.copy.unflushed.Add(size) > w.copy.memTableSize {
		return w.copy.flush(ctx)
	}
	return context.Cause(ctx)
}

// shrink cuts the table from what one marker claims down to what another does, and removes all other vnodes.
func (w *tableWriter) shrink(ctx context.Context, from, to marker) error {
	if from != to {
		w.inMemTable = true
		if err := w.setMarker(ctx, to); err != nil {
			return err
		}
	}
	for _, vnodes := range outside(data.AllVnodes(), to.vnodes) {
		if err := w.clear(ctx, rangeOfVnodes(vnodes)); err != nil {
			return err
		}
	}
	return nil
}

// clear uses a range tombstone, because an excise would also take the keys from open snapshots.
func (w *tableWriter) clear(ctx context.Context, keys keyRange) error {
	stored, err := w.copy.cursor(w.copy.db, w.id, keys)
	if err != nil {
		return err
	}
	found, _ := stored.next(&change{}) // close repeats the error
	if err := stored.close(); err != nil || !found {
		return err
	}
	lo, hi := keys.stored(w.id)
	w.inMemTable = true
	if err := w.copy.db.DeleteRange(lo, hi, pebble.NoSync); err != nil {
		return w.copy.fail(err)
	}
	return w.flush(ctx) // a range tombstone in the memtable slows every read
}

func (w *tableWriter) flush(ctx context.Context) error {
	if !w.inMemTable {
		return nil
	}
	err := w.copy.flush(ctx)
	w.inMemTable = err != nil
	return err
}

// write copies changes key by key.
func (w *tableWriter) write(ctx context.Context, changes cursor) error {
	batch := w.copy.db.NewBatch()
	defer func() { _ = batch.Close() }()
	w.inMemTable = true
	var c change
	key := appendStoredKey(nil, w.id, nil)
	for {
		ok, err := changes.next(&c)
		if err != nil {
			return err
		}
		if !ok {
			return w.commit(ctx, batch)
		}
		if key = append(key[:idLen], c.key...); c.deleted {
			_ = batch.Delete(key, nil) // only an indexed batch can fail
		} else {
			_ = batch.Set(key, c.value, nil)
		}
		if batch.Len() >= batchLen {
			if err := w.commit(ctx, batch); err != nil {
				return err
			}
			_ = batch.Close()
			batch = w.copy.db.NewBatch()
		}
	}
}

// ingest hands Pebble a whole file.
func (w *tableWriter) ingest(ctx context.Context, f *runFile) error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	// Ingest would flush too, but could not be cancelled.
	if err := w.flush(ctx); err != nil {
		return err
	}
	w.copy.compactor.noteFile(w.id, f.run)
	return w.copy.fail(w.copy.db.Ingest(context.WithoutCancel(ctx), []string{f.file.Name()}))
}
