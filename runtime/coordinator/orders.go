package coordinator

import (
	"errors"
	"maps"
	"slices"
	"time"

	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/plan"
	"freshet.dev/freshet/runtime/rpc"
	"freshet.dev/freshet/runtime/state/table"
	"freshet.dev/freshet/runtime/version"
)

// Orders is what the controllers want, given a State.
type Orders struct {
	Commands []Command
	// Swaps lists the relations whose next outputs are to take over.
	Swaps []plan.RelationID
	// Settings replace the last ones. They are not stored: a new coordinator runs nothing until it has some.
	Settings map[version.FlowID]Settings
	// Status is passed on to the gateways.
	Status *rpc.Status
}

// Settings say where and how a flow runs.
type Settings struct {
	// Workers names the workers that should own its vnodes. With none, it commits and stops.
	Workers []string
	Paces   map[table.ID]connector.Pace
	// StopOnError names the objects whose bad rows stop the flow: its own, or the log sources that it reads.
	StopOnError          []string
	AcceptMissingHistory bool
	// ErrorRetention is how long errors that nothing can correct are kept, for the flow's object and those that it reads.
	ErrorRetention map[string]time.Duration
	// Secrets is a digest of the flow's credentials. When it changes, a flow that is failing is tried again at once.
	Secrets string
	// SharedMemory is what workers in one process have each. When it changes, the flow starts again at a checkpoint.
	SharedMemory int64
}

// Apply takes orders. Commands that no longer apply are named in the error, and the others take effect.
func (m *Machine) Apply(orders Orders) error {
	for id, old := range m.settings {
		now, known := orders.Settings[id]
		switch r := m.runs[id]; {
		case r == nil || !known:
		// A job that is to move starts again anyway, and must first have its state loaded in the new place.
		case now.SharedMemory != old.SharedMemory && (m.v.Flows[id].Job == nil || slices.Equal(now.Workers, old.Workers)):
			m.reconfigure(id)
		case now.Secrets != old.Secrets || !slices.Equal(now.StopOnError, old.StopOnError) || now.AcceptMissingHistory != old.AcceptMissingHistory:
			r.retryAt, r.failures = 0, 0
			m.retrySinks(id)
		}
	}
	m.configured, m.settings = true, orders.Settings
	var errs []error
	for _, command := range orders.Commands {
		errs = append(errs, command.apply(m))
	}
	for _, id := range orders.Swaps {
		m.beginSwap(id)
	}
	return errors.Join(errs...)
}

// State is an immutable picture for the controllers.
type State struct {
	Version *version.Version
	Flows   map[version.FlowID]FlowState
	Sinks   map[version.SinkID]SinkState
	// StorageProblem is set while the version log cannot be written.
	StorageProblem string
}

// FlowState is what is known of a flow beyond the version.
type FlowState struct {
	// Running says that the attempt has committed a checkpoint, or took over from a running one in a planned move.
	Running bool
	// Problem is why the last attempt failed, until a later one commits.
	Problem *connector.Problem
	// TaskProblem is why merging or comparing its files fails. The flow goes on.
	TaskProblem *connector.Problem
	// Notes name what a source leaves out, or finds amiss.
	Notes []string
	// RetainedBytes is the WAL that a source's slot holds, and RetainsTooMuch says that it is over the source's limit.
	RetainedBytes  int64
	RetainsTooMuch bool
	// BufferedBytes is what the replicate executors hold.
	BufferedBytes int64
	// RowsPerSecond is the rate at which each output is being filled.
	RowsPerSecond map[table.ID]float64
	Released      Released
}

// State returns the picture as of the last Ready.
func (m *Machine) State() *State {
	state := &State{Version: m.history.Latest(), Flows: make(map[version.FlowID]FlowState, len(m.runs)), Sinks: m.sinkStates()}
	for id, r := range m.runs {
		flow := FlowState{
			Running: r.healthy && r.workers > 0, Problem: r.problem, TaskProblem: r.taskProblem,
			Notes: slices.Concat(r.leftOut, r.amiss), RowsPerSecond: make(map[table.ID]float64, len(r.rates)),
		}
		if object := m.v.Objects[m.v.Flows[id].Object]; object != nil {
			flow.RetainedBytes, flow.RetainsTooMuch = r.retained, object.Source.RetainsTooMuch(r.retained)
		}
		for _, passed := range r.passed {
			flow.BufferedBytes += passed.GetBufferedBytes()
		}
		for output, rate := range r.rates {
			flow.RowsPerSecond[output] = rate.perSecond
		}
		if release := m.releases[id]; release != nil {
			flow.Released = release.outcome
		}
		state.Flows[id] = flow
	}
	return state
}

// retainedStep keeps a trickle of WAL from waking the controllers.
const retainedStep = 1 << 20

func (s *State) same(other *State) bool {
	return other != nil && s.Version == other.Version && s.StorageProblem == other.StorageProblem && maps.Equal(s.Sinks, other.Sinks) &&
		maps.EqualFunc(s.Flows, other.Flows, func(a, b FlowState) bool {
			return a.Running == b.Running && a.Problem == b.Problem && a.TaskProblem == b.TaskProblem &&
				a.RetainsTooMuch == b.RetainsTooMuch && a.RetainedBytes/retainedStep == b.RetainedBytes/retainedStep &&
				a.BufferedBytes == b.BufferedBytes && a.Released == b.Released && slices.Equal(a.Notes, b.Notes)
		})
}
