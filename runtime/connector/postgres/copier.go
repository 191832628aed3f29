package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"freshet.dev/freshet/runtime/connector/mirror"
)

// longestSuspendedSnapshot is when a suspended bag gives up its snapshot.
const longestSuspendedSnapshot = time.Minute

// copyState is what an output's copy keeps only in memory.
type copyState struct {
	tasks []*task
	pacer mirror.Pacer

	// published says that the stream has every transaction that has written the table and is still to commit.
	published bool
	// writers are the transactions that may predate that. It is nil until they have been looked for.
	writers []string

	estimate  estimate
	gapCursor []byte

	// snapshot is a bag's.
	snapshot *snapshot

	obstacle                 mirror.Obstacle
	obstacleSince, notBefore time.Time
}

// task is one step of a copy. run has a goroutine and a session of its own. Once it is done and the stream has
// reached the horizon that it set, land is called in the reader's goroutine, between transactions.
type task struct {
	output *output
	run    func(context.Context, *session) error
	land   func() error
	// unseen lists the transactions that had been passed, but not seen by a snapshot, when the task was made.
	unseen []xid
	done   chan struct{}

	// These belong to run until done is closed, or for a bag's snapshot, begun.
	session  *session
	err      error
	snapshot *snapshot
	horizon  lsn

	// These belong to the reader's goroutine.
	cancel  context.CancelFunc
	reading bool
	dropped bool
	span    span
	touches *touches

	// Only a bag's task has these.
	begun   chan struct{}
	batches chan *mirror.Entries
}

// finish ends the task's transaction, and sets a horizon behind all that its snapshot saw.
func (t *task) finish(ctx context.Context, s *session) (err error) {
	if _, err = s.exec(ctx, "COMMIT"); err == nil {
		t.horizon, err = s.horizon(ctx)
	}
	return err
}

// dropTasks abandons the tasks under way. What they were to do is still in the output's progress.
func (o *output) dropTasks() {
	for _, t := range o.copy.tasks {
		t.dropped = true
		t.cancel()
	}
	o.copy.tasks = nil
}

// copier runs the tasks of all outputs that are not complete. The reader's goroutine calls its methods.
type copier struct {
	source *source
	ctx    context.Context
	group  *sync.WaitGroup
	state  *state
	// outputs are served from the front, and go to the back when they get a task.
	outputs []*output
	tasks   []*task
	idle    []*session
	// connections starts as mirror.CopyConnections, and shrinks if the server has not that many to spare.
	connections int
	// wake tells the reader that a task has something for it.
	wake          chan struct{}
	now, lastBusy time.Time
}

func (c *copier) active() bool { return len(c.outputs)+len(c.tasks)+len(c.idle) > 0 }

// holdsStream reports whether a bag is waiting for its snapshot.
func (c *copier) holdsStream() bool {
	return slices.ContainsFunc(c.tasks, func(t *task) bool {
		return t.begun != nil && !t.dropped && t.output.copy.snapshot == nil
	})
}

// advance lands the tasks that are ready and starts new ones. It is called between transactions.
func (c *copier) advance() error {
	if !c.active() {
		return nil
	}
	c.now = c.source.options.Clock.Now()
	for _, o := range c.outputs {
		o.copy.pacer.Update(o.Pace(), c.now)
	}
	for _, t := range slices.Clone(c.tasks) {
		if err := c.attend(t); err != nil {
			return fmt.Errorf("copying %s: %w", t.output.upstream.label(), err)
		}
	}
	if err := c.startTasks(); err != nil {
		return err
	}
	c.outputs = slices.DeleteFunc(c.outputs, func(o *output) bool { return !o.copying() })
	if len(c.tasks) > 0 {
		c.lastBusy = c.now
	} else if len(c.outputs) == 0 || c.now.Sub(c.lastBusy) > mirror.LongestIdleConnection {
		c.closeSessions()
	}
	return nil
}

func (c *copier) attend(t *task) error {
	done := mirror.Closed(t.done)
	if t.batches != nil && !t.dropped {
		if err := c.drainBag(t); err != nil {
			return err
		}
	}
	if !done {
		return nil
	}
	if t.reading = false; t.session != nil {
		c.idle, t.session = append(c.idle, t.session), nil
	}
	if !t.dropped && t.err == nil && (c.state.position < t.horizon || len(t.batches) > 0) {
		return nil
	}
	t.cancel()
	o, same := t.output, func(other *task) bool { return other == t }
	c.tasks, o.copy.tasks = slices.DeleteFunc(c.tasks, same), slices.DeleteFunc(o.copy.tasks, same)
	if t.dropped {
		return nil
	}
	err := t.err
	if err == nil {
		err = t.land()
	}
	if reasonOf(err) == reasonNoConnection {
		c.connections, err = max(c.connections-1, 1), noConnection
	}
	var met mirror.Obstacle
	if errors.As(err, &met) {
		o.copy.notBefore, err = c.now.Add(mirror.RetryDelay), nil
	}
	if met != o.copy.obstacle {
		o.copy.obstacle, o.copy.obstacleSince = met, c.now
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

func (c *copier) startTasks() error {
	for i := 0; i < len(c.outputs); {
		if len(c.tasks) >= mirror.HeldTasks || c.countTasks(func(t *task) bool { return t.reading }) >= c.connections {
			return nil
		}
		o := c.outputs[i]
		t, err := c.nextTask(o)
		if err != nil {
			return err
		}
		if t == nil {
			i++
			continue
		}
		c.start(o, t)
		c.outputs = append(slices.Delete(c.outputs, i, i+1), o)
	}
	return nil
}

// nextTask returns nil if the output has nothing to start now.
func (c *copier) nextTask(o *output) (*task, error) {
	busy := len(o.copy.tasks) > 0
	switch {
	case !o.copying() || c.now.Before(o.copy.notBefore):
	case o.progress.Membership == 0:
		if !busy {
			return c.joinTask(o), nil
		}
	case o.progress.Files == "" || o.copy.estimate.rowBytes == 0:
		if !busy {
			return c.surveyTask(o), nil
		}
	case !o.copy.pacer.Allows():
	case !o.Schema.Keyed:
		// A bag keeps its connection for as long as its pace demands, so one is left for the others.
		if !busy && c.countTasks(func(t *task) bool { return t.batches != nil }) < max(c.connections-1, 1) {
			return c.bagTask(o), nil
		}
	case len(o.progress.Todo) > 0:
		return c.rangeTask(o), nil
	case !busy:
		return c.gapTask(o)
	}
	return nil, nil
}

func (c *copier) start(o *output, t *task) {
	ctx, cancel := context.WithCancel(c.ctx)
	t.output, t.unseen, t.done, t.cancel, t.reading = o, slices.Clone(c.state.unseen), make(chan struct{}), cancel, true
	if last := len(c.idle) - 1; last >= 0 {
		t.session, c.idle = c.idle[last], c.idle[:last]
	}
	c.tasks, o.copy.tasks = append(c.tasks, t), append(o.copy.tasks, t)
	c.group.Go(func() {
		defer mirror.Signal(c.wake)
		defer close(t.done)
		if t.session == nil {
			if t.session, t.err = c.source.connect(ctx); t.err != nil {
				return
			}
		}
		t.err = t.run(ctx, t.session)
		if conn := t.session.conn; conn.IsClosed() || conn.TxStatus() != 'I' {
			t.session.close()
			t.session = nil
		}
	})
}

// closeSessions must not be called while a task runs.
func (c *copier) closeSessions() {
	for _, t := range c.tasks {
		if t.session != nil {
			t.session.close()
		}
	}
	for _, s := range c.idle {
		s.close()
	}
	c.tasks, c.idle = nil, nil
}

func (c *copier) notes() (notes []string) {
	for _, o := range c.outputs {
		notes = o.copy.obstacle.AppendNote(notes, o.upstream.label(), o.copy.obstacleSince, c.now)
	}
	slices.Sort(notes)
	return notes
}
