package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// parallelLoads is how many tables of one Load are fetched at once.
const parallelLoads = 4

// Load describes where an attempt starts.
type Load struct {
	// Epoch is the committed checkpoint at which the attempt starts.
	Epoch data.Epoch
	// Vnodes is what this worker owns.
	Vnodes data.VnodeRange
	// Tables holds each table's runs, oldest first.
	Tables map[table.ID][]table.Run
	// NewObjectName names the attempt's uploads. It must be safe for concurrent use.
	NewObjectName func() string
}

func (l Load) check() error {
	if l.Vnodes.Lo > l.Vnodes.Hi || !data.AllVnodes().Covers(l.Vnodes) {
		return fmt.Errorf("vnodes %v do not exist", l.Vnodes)
	}
	for id, runs := range l.Tables {
		if last := lastChange(runs); last > l.Epoch {
			return fmt.Errorf("table %d has changes of epoch %d, after the attempt's start at %d", id, last, l.Epoch)
		}
	}
	return nil
}

// Load begins an attempt on some tables: it ends their last one, then rolls Pebble forward from their runs, or wipes
// and reloads them. Other tables go on undisturbed. It also warms a worker: a later Load with newer runs only rolls
// forward. If it fails, the tables have no attempt.
func (s *Store) Load(ctx context.Context, load Load) error {
	if err := load.check(); err != nil {
		return fmt.Errorf("load state: %w", err)
	}
	attempts, err := s.begin(load)
	if err != nil {
		return fmt.Errorf("load state: %w", err)
	}
	loading, ctx := errgroup.WithContext(ctx)
	loading.SetLimit(parallelLoads)
	for _, a := range attempts {
		loading.Go(func() error {
			if err := a.load(ctx, load.Tables[a.id]); err != nil {
				return fmt.Errorf("load table %d: %w", a.id, err)
			}
			return nil
		})
	}
	if err = loading.Wait(); err != nil {
		for _, a := range attempts {
			a.end(err)
		}
	}
	return err
}

func (a *attempt) load(ctx context.Context, runs []table.Run) error {
	ctx, stop := a.bind(ctx)
	defer stop()
	err := a.withWriter(func(w *tableWriter) error { return a.catchUp(ctx, w, runs) })
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	a.loaded.Store(err == nil)
	return err
}

func (a *attempt) catchUp(ctx context.Context, w *tableWriter, runs []table.Run) error {
	found, err := w.marker()
	if err != nil {
		return err
	}
	kept, unseen := reusable(found, a.vnodes, runs)
	if err := w.shrink(ctx, found, kept); err != nil {
		return err
	}
	if err := a.fetchAll(ctx, w, unseen, kept.vnodes); err != nil {
		return err
	}
	for _, vnodes := range outside(a.vnodes, kept.vnodes) {
		if err := a.fetchAll(ctx, w, runsTouching(runs, vnodes), vnodes); err != nil {
			return err
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return w.setMarker(ctx, marker{a.vnodes, lastChange(runs)})
}

// reusable returns the part of what Pebble holds that can be rolled forward, and the runs that do so. Writing a run
// again that Pebble has seen in part does no harm, because all later ones follow it.
func reusable(found marker, want data.VnodeRange, runs []table.Run) (kept marker, unseen []table.Run) {
	kept = marker{data.VnodeRange{Lo: max(found.vnodes.Lo, want.Lo), Hi: min(found.vnodes.Hi, want.Hi)}, found.epoch}
	// A marker always names a checkpoint that changed the table. If no run has it, the copy is of another history.
	known := slices.ContainsFunc(runs, func(run table.Run) bool { return run.From <= found.epoch && found.epoch <= run.To })
	runs = runsTouching(runs, kept.vnodes)
	// Merges drop the tombstones of the oldest run and of any before it, so Pebble must have seen all of those.
	if !known || len(runs) == 0 || runs[0].To > found.epoch {
		return marker{}, nil
	}
	for len(runs) > 0 && runs[0].To <= found.epoch {
		runs = runs[1:]
	}
	return kept, runs
}

func (a *attempt) fetchAll(ctx context.Context, w *tableWriter, runs []table.Run, vnodes data.VnodeRange) error {
	for _, run := range runs {
		fetch := a.fetchPart
		if a.store.worthIngesting(run) && vnodes.Covers(run.Vnodes) {
			fetch = a.fetchWhole
		}
		if err := fetch(ctx, w, run, vnodes); err != nil {
			return err
		}
	}
	return nil
}

// fetchWhole ingests a run's bytes as they are.
func (a *attempt) fetchWhole(ctx context.Context, w *tableWriter, run table.Run, _ data.VnodeRange) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", runName(run), err)
		}
	}()
	remote, err := openRemoteRun(ctx, a.store.options.Bucket, run)
	if err != nil {
		return err
	}
	if remote.id != a.id {
		return wrongTable(remote.id, a.id)
	}
	file, err := newRunFile(ctx, a.store.spillDir(), nil, a.id, func(out io.Writer) (table.Run, error) {
		return run, remote.copyTo(ctx, out)
	})
	if err != nil {
		return err
	}
	defer file.release()
	if err := file.sstable.ValidateBlockChecksums(); err != nil {
		return err
	}
	return w.ingest(ctx, file)
}

// fetchPart copies some vnodes of a run.
func (a *attempt) fetchPart(ctx context.Context, w *tableWriter, run table.Run, vnodes data.VnodeRange) error {
	reader, err := openRun(ctx, a.store.options.Bucket, nil, run)
	if err != nil {
		return err
	}
	if reader.id != a.id {
		return reader.named(wrongTable(reader.id, a.id))
	}
	changes, err := reader.cursor(ctx, rangeOfVnodes(vnodes))
	if err != nil {
		return err
	}
	defer func() { _ = changes.close() }()
	if !a.store.worthIngesting(run) {
		return w.write(ctx, changes)
	}
	file, err := newRunFile(ctx, a.store.spillDir(), nil, a.id, func(out io.Writer) (table.Run, error) {
		return writeSSTable(out, a.id, changes, nil)
	})
	if err != nil {
		return err
	}
	defer file.release()
	return w.ingest(ctx, file)
}

func lastChange(runs []table.Run) (last data.Epoch) {
	for _, run := range runs {
		last = max(last, run.To)
	}
	return last
}

func runsTouching(runs []table.Run, vnodes data.VnodeRange) (touching []table.Run) {
	for _, run := range runs {
		if vnodes.Lo < vnodes.Hi && run.Vnodes.Overlaps(vnodes) {
			touching = append(touching, run)
		}
	}
	return touching
}

// outside returns the parts of whole that lie before and after part, which is within it or is the zero range.
func outside(whole, part data.VnodeRange) (rest []data.VnodeRange) {
	for _, side := range []data.VnodeRange{{Lo: whole.Lo, Hi: part.Lo}, {Lo: max(whole.Lo, part.Hi), Hi: whole.Hi}} {
		if side.Lo < side.Hi {
			rest = append(rest, side)
		}
	}
	return rest
}
