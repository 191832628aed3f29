package worker

import (
	"fmt"
	"sync/atomic"

	"freshet.dev/freshet/runtime/backfill"
	"freshet.dev/freshet/runtime/changelog"
	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/connector/registry"
	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/operator"
	"freshet.dev/freshet/runtime/plan"
	"freshet.dev/freshet/runtime/state"
	"freshet.dev/freshet/runtime/state/table"
	"freshet.dev/freshet/runtime/version"
)

// job is what the actors of a job's attempt share.
type job struct {
	*attempt
	plan   *plan.Plan
	output *version.Output
	// owners has each vnode's slot.
	owners  [data.VnodeCount]uint16
	limiter backfill.Limiter
	spare   operator.Spare
	// unfilled counts the actors whose inputs have not come to their end.
	unfilled atomic.Int64
	// timekeeper is nil if no operator has to know how far the inputs have come.
	timekeeper *timekeeper
	// strides has those of each input's actors. It is complete before the first barrier.
	strides [][]*stride
}

// buildJob makes and starts an actor for each fragment and slot, and for each slot one that keeps the quarantine.
func (a *attempt) buildJob() error {
	j := &job{attempt: a, plan: a.flow.Job.Plan, output: a.v.OutputsOf(a.flow.ID)[0]}
	slots, fragments := a.flow.Attempt.Slots, len(j.plan.Fragments)
	for i, slot := range slots {
		for vnode := slot.Vnodes.Lo; vnode < slot.Vnodes.Hi; vnode++ {
			j.owners[vnode] = uint16(i)
		}
	}
	if err := a.checkExpiry(a.v); err != nil && !j.output.Complete() {
		return err
	}
	a.spawn(func() error { return a.watchExpiry(j.output) })
	j.unfilled.Store(int64(len(j.plan.Inputs) * len(a.slots)))
	j.strides = make([][]*stride, len(j.plan.Inputs))
	receivers := j.plan.Receivers()
	for fragment, f := range j.plan.Fragments {
		senders := len(f.Senders()) * len(slots)
		for _, slot := range a.slots {
			if senders > 0 {
				a.inboxes[actorID{fragment, slot}] = newInbox(a.ctx, senders)
			}
		}
	}
	for _, slot := range a.slots {
		a.inboxes[actorID{fragments, slot}] = newInbox(a.ctx, fragments*len(slots))
	}
	a.epochs.everyBarrier, a.epochs.checkpointsOnly = fragments*len(a.slots), len(a.slots)
	j.keepTime()
	j.keepIndexes()
	for _, slot := range a.slots {
		a.spawn(j.newQuarantine(slot).run)
		for fragment := range fragments {
			built, err := j.newActor(actorID{fragment, slot}, receivers[fragment])
			if err != nil {
				return err
			}
			a.spawn(built.run)
		}
	}
	if j.timekeeper != nil {
		a.spawn(j.timekeeper.run)
	}
	return nil
}

func (j *job) newActor(id actorID, receivers []int) (*actor, error) {
	fragment := j.plan.Fragments[id.fragment]
	a := &actor{job: j, vnodes: j.flow.Attempt.Slots[id.slot].Vnodes, inbox: j.inboxes[id], handles: map[table.ID]*state.Handle{}}
	a.rejects, a.time, a.meter = j.newRejects(id.fragment), j.startingTime(), j.newMeter(id.fragment)
	if j.timekeeper != nil {
		a.times = j.timekeeper.listen()
	}
	memory := j.operatorMemory()
	var out operator.Emit
	if fragment.Exchange != nil {
		for _, receiver := range receivers {
			a.outlet = append(a.outlet, j.newOutlet(id.fragment, receiver, fragment.Exchange.Key, fragment.Root.Types))
		}
		out = a.outlet.push
	} else {
		a.tail, out = j.newTail(j.output, id.slot, len(j.slots))
		if j.output.Rowless { // Sinks net the changes for themselves.
			a.tail.OnlyForSinks(a.vnodes, &changelog.Store{Context: a.ctx, Bucket: a.options.Bucket, NewName: a.newObjectName, Spawn: a.spawn})
		} else {
			rows := a.handle(j.output.ID)
			a.materialize = operator.NewMaterialize(j.output.Schema, rows, a.handle(j.flow.Job.Spill), memory, a.feedIndexes(rows, out))
			a.materialize.Lend(&j.spare)
			out = a.materialize.Push
		}
	}
	var err error
	a.pipeline, err = operator.Build(j.plan, id.fragment, operator.Env{
		Context: a.ctx, Attempt: a.number, Vnodes: a.vnodes, Memory: memory, Spare: &j.spare, Reject: a.rejects.row, Time: &a.time, Meter: a.meter,
		Table: func(index int) table.Handle { return a.handle(j.flow.Job.Operators[index]) },
	}, out)
	if err != nil || a.inbox != nil {
		return a, err
	}
	a.barriers = j.newLeaf()
	if scan := fragment.Root.Leaves()[0].Scan; scan != nil {
		a.input, err = a.openInput(id.fragment, scan.Input)
		a.input = meteredInput{a.input, a.meter}
	}
	return a, err
}

// operatorMemory allows for netting a view's epoch, and for a flow and its replacement sharing the worker.
func (j *job) operatorMemory() int64 {
	netting := 1
	if j.output.Rowless {
		netting = 0
	}
	return operator.MemoryFor(j.plan, j.options.share(operatorsShare, len(j.slots)*len(j.v.Objects[j.flow.Object].Flows())), netting)
}

func (a *actor) openInput(fragment, index int) (backfill.Input, error) {
	input := a.plan.Inputs[index]
	out := func(c *data.Chunk) error { return a.pipeline.Push(0, c) }
	var times *backfill.SplitTimes
	if a.timekeeper != nil {
		var err error
		if a.gate, err = a.newGate(fragment, index); err != nil {
			return nil, err
		}
		out, times = a.gate.push, a.gate.splits
	}
	stored := backfill.Stored{
		Env: changelog.Env{
			Versions: &a.versions, Bucket: a.options.Bucket, Peers: a.options.Peers, Clock: a.options.Clock, Partial: a.epochs.finished.spoil,
		},
		Cache: a.options.Cache, Version: a.v, Flow: a.flow.ID, Index: index, Relation: input.Relation, Columns: input.Columns,
		Vnodes: a.vnodes, Positions: a.handle(a.flow.Job.Scans[index]),
		Memory: a.options.share(replicationShare, len(a.plan.Inputs)*len(a.slots)),
	}
	source := a.v.Objects[a.v.Relations[input.Relation].Object]
	if !source.IsLog() {
		return stored.Open(out)
	}
	stored.Columns = a.v.Serving(input.Relation).Schema.Columns
	read := data.Schema{Columns: source.Columns}.Indexes(input.Columns)
	options := a.connectorOptions(a.v, source)
	options.Shared = a.sharedPages(input.Relation)
	log, err := registry.OpenLog(source.Source, source.Columns, read, options)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", source.Name, err)
	}
	return backfill.OpenLog(backfill.LogOptions{
		OpenSplits: stored.Open, Log: log, Types: data.Schema{Columns: input.Columns}.Types(), Vnodes: a.vnodes,
		Offsets: a.handle(a.flow.Job.Offsets[index]), Filled: a.output.Complete(),
		Start: a.flow.Job.Start, Replaced: a.replacedPlaces(input.Relation), Times: times,
		Reject:      func(r connector.Rejected) error { return a.rejects.record(source.Name, r) },
		SkipMissing: func() bool { return a.settings.Get().GetAcceptMissingHistory() },
	}, out)
}
