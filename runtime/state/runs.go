package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"freshet.dev/freshet/runtime/bucket"
	"freshet.dev/freshet/runtime/state/table"
)

// parallelOpens is how many runs of one read wait for the bucket at once.
const parallelOpens = 16

// OpenRuns reads the keys in [lo, hi) of a table by merging its runs, oldest first. An empty hi is the table's end.
// The cache may be nil. The context must last as long as the iterator.
func OpenRuns(ctx context.Context, b bucket.Bucket, cache *Cache, runs []table.Run, lo, hi []byte) (table.Iterator, error) {
	it := &iterator{}
	keys := newKeyRange(lo, hi)
	if keys.empty() {
		return it, nil
	}
	if cache != nil {
		if !cache.refs.acquire() {
			return nil, fmt.Errorf("the cache is %w", ErrClosed)
		}
		it.release = cache.release
	}
	if _, err := addRuns(ctx, &it.merger, b, cache, runs, keys); err != nil {
		_ = it.Close()
		return nil, err
	}
	return it, nil
}

// addRuns adds to a merge the runs that touch a range, and returns their table.
func addRuns(ctx context.Context, m *merger, b bucket.Bucket, cache *Cache, runs []table.Run, keys keyRange) (table.ID, error) {
	runs = runsTouching(runs, keys.vnodes())
	if len(runs) == 0 {
		return 0, nil
	}
	readers, cursors := make([]*runReader, len(runs)), make([]cursor, len(runs))
	var opening errgroup.Group
	opening.SetLimit(parallelOpens)
	for i, run := range runs {
		opening.Go(func() (err error) {
			if readers[i], err = openRun(ctx, b, cache, run); err == nil {
				cursors[i], err = readers[i].cursor(ctx, keys)
			}
			return err
		})
	}
	err := opening.Wait()
	for _, c := range slices.Backward(cursors) {
		if c != nil {
			m.add(c)
		}
	}
	if err != nil {
		return 0, err
	}
	for _, reader := range readers {
		if reader.id != readers[0].id {
			return 0, reader.named(wrongTable(reader.id, readers[0].id))
		}
	}
	return readers[0].id, nil
}

func wrongTable(got, want table.ID) error {
	return fmt.Errorf("it belongs to table %d, not %d", got, want)
}

// MergeRuns stores consecutive runs as one, in an object of its own, with little memory. If they are the table's
// oldest, tombstones are dropped. The result spans their checkpoints; if it has no Entries, nothing was stored.
func MergeRuns(ctx context.Context, b bucket.Bucket, runs []table.Run, oldest bool, objectName string) (table.Run, error) {
	if len(runs) == 0 {
		return table.Run{}, errors.New("merge runs: none were given")
	}
	merged, err := storeMerged(ctx, b, runs, oldest, objectName)
	if err != nil {
		return table.Run{}, fmt.Errorf("merge runs into %s: %w", objectName, err)
	}
	merged.From, merged.To = runs[0].From, runs[0].To
	for _, run := range runs {
		merged.From, merged.To = min(merged.From, run.From), max(merged.To, run.To)
	}
	return merged, nil
}

func storeMerged(ctx context.Context, b bucket.Bucket, runs []table.Run, oldest bool, objectName string) (merged table.Run, err error) {
	changes := &mergeOutput{dropTombstones: oldest}
	defer func() { _ = changes.close() }()
	id, err := addRuns(ctx, &changes.merger, b, nil, runs, allKeys)
	if err != nil {
		return merged, err
	}
	if changes.peeked, err = changes.next(&changes.first); !changes.peeked {
		return merged, err
	}
	err = b.Put(ctx, objectName, func(w io.Writer) (err error) {
		if merged, err = writeSSTable(w, id, changes, nil); err != nil {
			return err
		}
		return writeTrailer(w, id)
	})
	merged.Object = objectName
	return merged, err
}

// mergeOutput is what a merge of runs keeps. Its first change is read early, to learn whether there is any.
type mergeOutput struct {
	merger
	dropTombstones bool
	first          change
	peeked         bool
}

func (o *mergeOutput) next(out *change) (bool, error) {
	if o.peeked {
		*out, o.peeked = o.first, false
		return true, nil
	}
	for {
		if ok, err := o.merger.next(out); !ok || !out.deleted || !o.dropTombstones {
			return ok, err
		}
	}
}
