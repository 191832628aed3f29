package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/connector/mirror"
	"freshet.dev/freshet/runtime/state/table"
)

var errClosed = errors.New("the reader is closed")

// reader implements connector.Reader. Its goroutines end with ctx, whose cause is the first failure of any of them.
type reader struct {
	source *source
	ctx    context.Context
	fail   context.CancelCauseFunc
	group  sync.WaitGroup

	found   *selection
	state   *state
	outputs []*output
	stream  *stream
	applier *applier
	copier  *copier
	monitor *monitor
	// generation is the state's, for Ack's goroutine.
	generation uint64

	// block is the one being applied, and rest what is left of it.
	block, rest []byte
	savedAt     time.Time
}

func (s *source) startReader(ctx context.Context, from *opening, started *stream) *reader {
	r := &reader{
		source: s, found: from.found, state: from.state, outputs: from.outputs, stream: started,
		applier: newApplier(from.state, from.outputs), generation: from.state.Generation,
		monitor: &monitor{source: s, control: from.control, found: from.found, stamp: from.state.Stamp, marks: make(chan chan<- lsn)},
	}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	r.copier = &copier{
		source: s, ctx: r.ctx, group: &r.group, state: r.state, wake: make(chan struct{}, 1), connections: mirror.CopyConnections,
		outputs: slices.DeleteFunc(slices.Clone(r.outputs), func(o *output) bool { return !o.copying() }),
	}
	for _, loop := range []func(context.Context) error{started.receive, started.report, r.monitor.run} {
		r.group.Go(func() { r.fail(loop(r.ctx)) })
	}
	r.group.Go(func() {
		<-r.ctx.Done()
		started.close()
	})
	return r
}

// Read implements connector.Reader.
func (r *reader) Read(stop <-chan struct{}) error {
	err := r.readUntil(stop)
	for _, o := range r.outputs {
		if err == nil {
			err = o.Flush()
		}
	}
	if err == nil {
		return nil
	}
	if r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	r.fail(err)
	return r.diagnose(err)
}

func (r *reader) readUntil(stop <-chan struct{}) error {
	for r.ctx.Err() == nil {
		r.applier.forgetSeen(r.monitor.latest.Load())
		if err := r.copier.advance(); err != nil {
			return err
		}
		if r.awaitBlock(stop) {
			if err := r.applyBlock(); err != nil {
				return err
			}
		}
		if mirror.Closed(stop) {
			return nil
		}
	}
	return r.ctx.Err()
}

// awaitBlock waits until there is something to do, and reports whether that is a block to apply.
func (r *reader) awaitBlock(stop <-chan struct{}) bool {
	var blocks <-chan []byte
	if !r.copier.holdsStream() {
		if blocks = r.stream.blocks; len(r.rest) > 0 {
			return true
		}
		if len(blocks) > 0 {
			r.take(<-blocks)
			return true
		}
	}
	block, ok := mirror.Idle{Blocks: blocks, Wake: r.copier.wake, Stop: stop, Copying: r.copier.active(), Clock: r.source.options.Clock}.Wait(r.ctx)
	if ok {
		r.take(block)
	}
	return ok
}

func (r *reader) take(block []byte) {
	r.stream.recycle(r.block)
	r.block, r.rest = block, block
}

// applyBlock applies the rest of a block, and as much of the next ones as its last transaction needs.
func (r *reader) applyBlock() error {
	for beyond := false; r.applier.inTransaction || len(r.rest) > 0 && !beyond; {
		if len(r.rest) == 0 {
			select {
			case block := <-r.stream.blocks:
				r.take(block)
			case <-r.ctx.Done():
				return r.ctx.Err()
			}
			beyond = true
		}
		framed := wire{rest: r.rest}
		message := framed.take(int(framed.uint32()))
		r.rest = framed.rest
		if err := r.applier.apply(message); err != nil {
			return err
		}
	}
	return nil
}

// diagnose looks at the catalog after a failure, because a change there explains many of them.
func (r *reader) diagnose(err error) error {
	if reasonOf(err) == "" && sqlState(err) == "" {
		return explain(err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 2*time.Second)
	defer cancel()
	control, connectErr := r.source.connect(ctx)
	if connectErr != nil {
		return explain(err)
	}
	defer control.close()
	now, catalogErr := r.source.readCatalog(ctx, control)
	if reasonOf(catalogErr) != "" || catalogErr == nil && !now.equal(r.found) {
		return connector.ErrTablesChanged
	}
	return explain(err)
}

// Checkpoint implements connector.Reader.
func (r *reader) Checkpoint() (connector.Progress, error) {
	if r.applier.inTransaction {
		return connector.Progress{}, errors.New("no checkpoint can be taken after a failed read")
	}
	now := r.source.options.Clock.Now()
	wrote, err := r.state.save(r.applier.changed || now.Sub(r.savedAt) >= r.source.tuning.quietInterval)
	if err != nil {
		return connector.Progress{}, err
	}
	if wrote {
		r.savedAt, r.applier.changed = now, false
	}
	progress := connector.Progress{Copies: map[table.ID]connector.Copy{}, Notes: r.copier.notes()}
	for _, o := range r.outputs {
		progress.Copies[o.ID] = o.report()
		if why := o.progress.Stopped; why != "" && o.doomed {
			progress.Notes = append(progress.Notes, fmt.Sprintf("table %s stands still until it is replaced: %s", o.Name, why))
		} else if why != "" {
			progress.Notes = append(progress.Notes, fmt.Sprintf("table %s stands still: %s; create a Backfill of it", o.Name, why))
		}
	}
	return progress, nil
}

// Ack implements connector.Reader.
func (r *reader) Ack(position []byte) {
	if committed, ok := decodePosition(position, r.generation); ok {
		r.stream.ack(committed)
	}
}

// Mark implements connector.Reader. It fails with the reader, which it makes look at the catalog first.
func (r *reader) Mark(ctx context.Context) (reached func() bool, err error) {
	horizon, err := mirror.Ask(ctx, r.ctx, r.monitor.marks, explain)
	if err != nil {
		return nil, err
	}
	return func() bool { return r.state.position >= horizon }, nil
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	r.fail(errClosed)
	r.group.Wait()
	r.copier.closeSessions()
	r.monitor.control.close()
	return nil
}
