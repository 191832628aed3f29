package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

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

	state   *state
	outputs []*output
	stream  *stream
	applier *applier
	copier  *copier
	monitor *monitor

	// block is the one being applied, and rest what is left of it.
	block, rest []byte
	savedAt     time.Time
}

func (s *source) openReader(ctx context.Context, control *session, found *selection, env connector.Env) (_ connector.Reader, err error) {
	r := &reader{source: s}
	if r.state, err = loadState(env); err != nil {
		return nil, err
	}
	if r.outputs, err = s.openOutputs(ctx, control, found, env); err != nil {
		return nil, err
	}
	if err := r.startStream(ctx, control); err != nil {
		return nil, err
	}
	opened, err := control.horizon(ctx)
	if err != nil {
		r.stream.session.sever()
		return nil, err
	}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	r.applier = newApplier(r.state, found.server, r.outputs, s.tuning.undoBytes)
	r.monitor = &monitor{source: s, control: control, found: found, horizon: opened, marks: make(chan chan<- place)}
	r.copier = &copier{
		source: s, ctx: r.ctx, control: control, applier: r.applier, opened: opened,
		outputs: slices.Clone(r.outputs), queue: make(chan *task, mirror.CopyConnections), wake: make(chan struct{}, 1),
	}
	loops := []func(context.Context) error{r.stream.receive, r.monitor.run}
	for range mirror.CopyConnections {
		loops = append(loops, r.copier.work)
	}
	for _, loop := range loops {
		r.group.Go(func() { r.fail(loop(r.ctx)) })
	}
	return r, nil
}

func (r *reader) startStream(ctx context.Context, control *session) error {
	following := slices.ContainsFunc(r.outputs, (*output).following)
	started, missed, err := r.source.resume(ctx, control, r.state, following)
	if codeOf(err) == protocol.ER_ACCESS_DENIED_ERROR { // MariaDB's answer, for lack of a right, to a user who has logged in.
		return replicationDenied("the user may not read the binlog")
	} else if err != nil {
		return err
	}
	r.stream, r.state.Server, r.state.MariaDB = started, control.server, control.mariaDB
	if following && missed == "" {
		return nil
	}
	err = mirror.DeletePrefix(r.state.handle, mirror.StateKey("xa/"), nil)
	for _, o := range r.outputs {
		err = errors.Join(err, o.spoil(missed))
	}
	if err != nil {
		started.session.sever()
	}
	return err
}

// Read implements connector.Reader.
func (r *reader) Read(stop <-chan struct{}) error {
	outdated, err := r.readUntil(stop)
	for _, o := range r.outputs {
		if err == nil {
			err = o.Flush()
		}
	}
	if err == nil && outdated != "" {
		r.source.options.Logger.Warn("tables will be copied afresh", "source", r.source.options.Name, "tables", outdated)
		return &connector.Problem{Reason: "CopyingAfresh", Message: "to be copied afresh: " + outdated, Passing: true, Orderly: true}
	}
	if err != nil {
		r.fail(err)
		return explain(context.Cause(r.ctx))
	}
	return nil
}

func (r *reader) readUntil(stop <-chan struct{}) (outdated string, err error) {
	for stopped := false; r.ctx.Err() == nil; stopped = mirror.Closed(stop) {
		if outdated = r.outdate(); outdated != "" || stopped {
			return outdated, nil
		}
		if err := r.copier.advance(); err != nil {
			return "", err
		}
		if r.awaitBlock(stop) {
			if err := r.applyBlock(); err != nil {
				return "", err
			}
		}
	}
	return "", r.ctx.Err()
}

// outdate gives a new origin to each table whose newest output stands still, and names those tables.
func (r *reader) outdate() string {
	if !r.applier.spoiled {
		return ""
	}
	r.applier.spoiled = false
	var named []string
	for _, o := range r.outputs {
		newer := func(other *output) bool { return other.Name == o.Name && other.offered != nil && other.ID > o.ID }
		if o.standing() && o.offered != nil && !slices.ContainsFunc(r.outputs, newer) {
			r.state.Copies[o.Name] = r.source.recalled.Copies[o.Name] + 1
			named = append(named, fmt.Sprintf("%s (%s)", o.Name, o.progress.Stopped))
		}
	}
	return strings.Join(named, ", ")
}

// awaitBlock waits until there is something to do, and reports whether that is a block to apply.
func (r *reader) awaitBlock(stop <-chan struct{}) bool {
	var blocks <-chan []byte
	if !r.copier.holdsStream() {
		if blocks = r.stream.blocks; len(r.rest) > 0 || len(blocks) > 0 {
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
	r.stream.took(block)
	r.block, r.rest = block, block
}

// applyBlock applies the rest of a block, and as much of the next ones as its last transaction needs.
func (r *reader) applyBlock() error {
	for first, beyond := true, false; first || r.applier.now.open || len(r.rest) > 0 && !beyond; first = false {
		if len(r.rest) == 0 {
			select {
			case block := <-r.stream.blocks:
				r.take(block)
			case <-r.ctx.Done():
				return r.ctx.Err()
			}
			beyond = !first
		}
		end := 4 + binary.LittleEndian.Uint32(r.rest)
		event := r.rest[4:end]
		if r.rest = r.rest[end:]; len(event) < eventHeader {
			return errMalformed
		}
		if err := r.applier.apply(event); err != nil {
			return fmt.Errorf("in %s after offset %d: %w", r.applier.file, r.applier.at.offset, err)
		}
	}
	return nil
}

// Checkpoint implements connector.Reader.
func (r *reader) Checkpoint() (connector.Progress, error) {
	if r.applier.now.open {
		return connector.Progress{}, errors.New("no checkpoint can be taken after a failed read")
	}
	report := connector.Progress{Copies: map[table.ID]connector.Copy{}, Notes: r.copier.notes()}
	for _, o := range r.outputs {
		if o.dirty {
			if err := saveJSON(r.state.handle, outputKey("output", o.ID), &o.progress); err != nil {
				return report, err
			}
			o.dirty, r.applier.changed = false, true
		}
		p := &o.progress
		o.Emitting, report.Notes = p.Complete, append(report.Notes, o.notes()...)
		report.Copies[o.ID] = connector.Copy{RowsDone: p.RowsDone, RowsTotal: max(p.RowsTotal, p.RowsDone), Complete: p.Complete}
	}
	now := r.source.options.Clock.Now()
	if !r.applier.changed && now.Sub(r.savedAt) < r.source.tuning.quietInterval {
		return report, nil
	}
	r.savedAt, r.applier.changed = now, false
	return report, r.state.save()
}

// Ack implements connector.Reader. The server keeps its binlog by age, whoever has read it.
func (*reader) Ack([]byte) {}

// Mark implements connector.Reader. It fails with the reader, which it makes look at the catalog first.
func (r *reader) Mark(ctx context.Context) (reached func() bool, err error) {
	horizon, err := mirror.Ask(ctx, r.ctx, r.monitor.marks, explain)
	if err != nil {
		return nil, err
	}
	return func() bool { return !r.applier.at.before(horizon) }, nil
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	r.fail(errClosed)
	r.group.Wait()
	r.monitor.control.close()
	if r.applier.inflater != nil {
		r.applier.inflater.Close()
	}
	return nil
}
