package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/connector/mirror"
)

const (
	lockedTable     mirror.Obstacle = "a lock that another session holds on it"
	changingTable   mirror.Obstacle = "a change of its definition to end"
	noConnection    mirror.Obstacle = "a free connection; raise max_connections or the user's limit"
	invisibleCommit mirror.Obstacle = "a commit to become visible; check that the semisynchronous replicas answer"
	busyBag         mirror.Obstacle = "a moment in which no change to it is being committed; give it a primary key"
)

// copyState is what an output's copy keeps only in memory.
type copyState struct {
	tasks    []*task
	pacer    mirror.Pacer
	rowBytes int

	obstacle mirror.Obstacle
	// obstacleSince and notBefore are zero until the copier has seen the obstacle.
	obstacleSince, notBefore time.Time
}

func (c *copyState) meet(met mirror.Obstacle) {
	if met != c.obstacle {
		c.obstacleSince = time.Time{}
	}
	c.obstacle, c.notBefore = met, time.Time{}
}

// task is one step of a copy. A worker calls run. Once that is done and the stream has reached the task's horizon,
// land is called in the reader's goroutine, between transactions.
type task struct {
	output *output
	run    func(context.Context, *session) error
	land   func() error
	// position and at are the stream's when the task was made.
	position gtids
	at       place
	ctx      context.Context
	cancel   context.CancelFunc
	done     chan struct{}

	// snapshot is set by run as soon as it is known, and err before done is closed.
	snapshot atomic.Pointer[snapshot]
	err      error

	// These belong to the reader's goroutine. Only a range has touches, and only a bag batches.
	dropped bool
	span    *span
	touches *touches
	batches chan *batch
}

func (t *task) passed(at place) bool {
	taken := t.snapshot.Load()
	return taken != nil && !at.before(taken.pinned)
}

// dropTasks abandons the tasks under way. What they were to do is still in the output's progress.
func (o *output) dropTasks() {
	for _, t := range o.copy.tasks {
		t.dropped = true
		t.cancel()
	}
	o.copy.tasks = nil
}

// copier runs the tasks of all outputs that are not complete. The reader's goroutine calls its methods, but for work.
type copier struct {
	source  *source
	ctx     context.Context
	control *session
	applier *applier
	// opened is where the binlog ended when the reader was opened. Before that, the stream's place may be behind its position.
	opened place
	// outputs are served from the front, and go to the back when they get a task.
	outputs []*output
	tasks   []*task
	queue   chan *task
	// wake tells the reader that a task has something for it.
	wake chan struct{}
	now  time.Time
}

// work runs tasks on a session of its own.
func (c *copier) work(ctx context.Context) error {
	var own *session
	drop := func() {
		if own != nil {
			own.close()
			own = nil
		}
	}
	defer drop()
	for {
		var idle <-chan time.Time
		if own != nil {
			idle = c.source.options.Clock.After(mirror.LongestIdleConnection)
		}
		select {
		case t := <-c.queue:
			if own == nil {
				own, t.err = c.source.connectBeside(t.ctx, c.control)
			}
			if t.err == nil {
				t.err = t.run(t.ctx, own)
			}
			if errors.Is(t.err, errEnough) {
				t.err = nil
				drop()
			} else if t.err != nil {
				drop()
			} else if _, t.err = own.query(t.ctx, "COMMIT"); t.err != nil {
				drop()
			}
			close(t.done)
			mirror.Signal(c.wake)
		case <-idle:
			drop()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// begin gives a task its snapshot.
func (c *copier) begin(ctx context.Context, s *session, t *task) error {
	taken, err := c.source.begin(ctx, s, t.position, t.at)
	if err == nil {
		_, err = s.query(ctx, t.output.pin())
	}
	if err == nil {
		taken.pinned, err = s.horizon(ctx)
	}
	if err == nil {
		t.snapshot.Store(taken)
		mirror.Signal(c.wake)
	}
	return err
}

func (c *copier) active() bool { return len(c.outputs)+len(c.tasks) > 0 }

// advance lands the tasks that are ready and starts new ones. It is called between transactions.
func (c *copier) advance() error {
	if !c.active() || c.applier.at.before(c.opened) {
		return nil
	}
	c.now = c.source.options.Clock.Now()
	for _, o := range c.outputs {
		o.copy.pacer.Update(o.Pace(), c.now)
	}
	for _, t := range slices.Clone(c.tasks) {
		if err := c.attend(t); err != nil {
			return fmt.Errorf("copying %s: %w", t.output.shape.tableName, err)
		}
	}
	c.outputs = slices.DeleteFunc(c.outputs, func(o *output) bool { return !o.copying() })
	c.startTasks()
	return nil
}

func (c *copier) attend(t *task) error {
	o, done := t.output, mirror.Closed(t.done)
	if t.batches != nil && !t.dropped && t.passed(c.applier.at) {
		if err := c.drainBag(t); err != nil {
			return err
		}
	}
	if !done || !t.dropped && t.err == nil && (!t.passed(c.applier.at) || len(t.batches) > 0) {
		return nil
	}
	t.cancel()
	same := func(other *task) bool { return other == t }
	c.tasks, o.copy.tasks = slices.DeleteFunc(c.tasks, same), slices.DeleteFunc(o.copy.tasks, same)
	if t.dropped {
		return nil
	}
	o.dirty = true
	met, ok := errors.AsType[mirror.Obstacle](obstacleIn(t.err))
	switch o.copy.meet(met); {
	case t.err == nil:
		return t.land()
	case !ok:
		return t.err
	case t.batches != nil:
		return o.clear()
	}
	return nil
}

// isCatalogChange reports whether a statement failed because a table is not what it was.
func isCatalogChange(err error) bool {
	return slices.Contains([]uint16{protocol.ER_NO_SUCH_TABLE, protocol.ER_BAD_FIELD_ERROR, protocol.ER_BAD_DB_ERROR, codeDefinitionChanged}, codeOf(err))
}

func obstacleIn(err error) error {
	refusal, _ := errors.AsType[*connector.Problem](err)
	switch code := codeOf(err); {
	case code == protocol.ER_LOCK_WAIT_TIMEOUT || code == protocol.ER_LOCK_DEADLOCK:
		return lockedTable
	case isCatalogChange(err):
		return changingTable
	case refusal != nil && refusal.Reason == "TooManyConnections":
		return noConnection
	}
	return err
}

func (c *copier) countTasks(test func(*task) bool) (count int) {
	for _, t := range c.tasks {
		if test(t) {
			count++
		}
	}
	return count
}

func (c *copier) startTasks() {
	reading := func(t *task) bool { return !mirror.Closed(t.done) }
	for i := 0; i < len(c.outputs) && len(c.tasks) < mirror.HeldTasks && c.countTasks(reading) < mirror.CopyConnections; {
		o := c.outputs[i]
		t := c.nextTask(o)
		if t == nil {
			i++
			continue
		}
		t.output, t.position, t.at, t.done = o, c.applier.state.position.clone(), c.applier.at, make(chan struct{})
		t.ctx, t.cancel = context.WithCancel(c.ctx)
		c.tasks, o.copy.tasks = append(c.tasks, t), append(o.copy.tasks, t)
		c.outputs = append(slices.Delete(c.outputs, i, i+1), o)
		c.queue <- t
	}
}

// nextTask returns nil if the output has nothing to start now.
func (c *copier) nextTask(o *output) *task {
	if o.copy.obstacle != "" && o.copy.notBefore.IsZero() {
		if o.copy.notBefore = c.now.Add(mirror.RetryDelay); o.copy.obstacleSince.IsZero() {
			o.copy.obstacleSince = c.now
		}
	}
	busy := len(o.copy.tasks) > 0
	switch {
	case c.now.Before(o.copy.notBefore):
	case !o.following():
		if !busy {
			return c.joinTask(o)
		}
	case !o.copy.pacer.Allows():
	case o.Schema.Keyed:
		return c.spanTask(o)
	case !busy && c.countTasks(func(t *task) bool { return t.batches != nil }) < mirror.CopyConnections-1:
		// A bag keeps its connection for as long as its pace demands, so one is left for the others.
		return c.bagTask(o)
	}
	return nil
}

// joinTask makes an output follow the stream from a place where its table's columns are known. The table is in use
// meanwhile, which keeps any change of them from being logged.
func (c *copier) joinTask(o *output) *task {
	t := &task{}
	var upstream *catalogTable
	t.run = func(ctx context.Context, s *session) error {
		if _, err := s.query(ctx, "BEGIN", o.pin()); err != nil {
			return err
		}
		on, selectors := c.applier.server, []connector.TableSelector{o.offered.selector}
		tables, err := readCatalog(ctx, s, on, selectors)
		if err != nil {
			return err
		}
		found, err := selectTables(selectors, tables, on, c.source.recalled.Copies)
		if err != nil || found.named(o.Name) == nil || found.named(o.Name).offered.Origin != o.Origin {
			return connector.ErrTablesChanged
		}
		horizon, err := s.horizon(ctx)
		upstream = found.named(o.Name).upstream
		t.snapshot.Store(&snapshot{pinned: horizon})
		return err
	}
	t.land = func() error {
		p := &o.progress
		for _, column := range upstream.columns {
			p.Names = append(p.Names, column.Name)
		}
		p.Todo, p.RowsTotal = []*span{{}}, upstream.rows
		return nil
	}
	return t
}

func (c *copier) notes() (notes []string) {
	for _, o := range c.outputs {
		notes = o.copy.obstacle.AppendNote(notes, o.shape.String(), o.copy.obstacleSince, c.now)
	}
	slices.Sort(notes)
	return notes
}
