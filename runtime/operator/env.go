package operator

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/expr"
	"freshet.dev/freshet/runtime/operator/ordered"
	"freshet.dev/freshet/runtime/pgerr"
	"freshet.dev/freshet/runtime/plan"
	"freshet.dev/freshet/runtime/state/table"
)

// Emit receives an operator's output. The chunk is only lent.
type Emit func(*data.Chunk) error

// Env is what an actor gives to its operators.
type Env struct {
	// Context, if set, ends work that goes on for long without emitting a row.
	Context context.Context
	// Attempt differs from that of each earlier pipeline on the same tables.
	Attempt uint64
	// Vnodes are the ones that the actor owns.
	Vnodes data.VnodeRange
	// Table opens the state table with the given index in the plan. If it is nil, state lives only in memory, and
	// Memory bounds all of it together.
	Table func(index int) table.Handle
	// Reject quarantines a row that cannot be computed. The row's retraction gives the same reason and record with
	// the opposite weight. Its error stops the pipeline. If it is nil, the reason does.
	Reject func(reason error, record string, weight int64) error
	// Memory is the bytes that each stateful operator's cache may hold between chunks: see MemoryFor.
	Memory int64
	// Spare, if set, is shared by all the job's operators in this process.
	Spare *Spare
	// Time is that of the last checkpoint. The actor changes it just before it ends the next. A read has none.
	Time *Time
	// Meter, if set, is one that was made for the fragment.
	Meter *Meter
}

var errUnmatchedRetraction = ordered.ErrUnmatchedRetraction

// scope is what the operators of one pipeline or read share.
type scope struct {
	Env
	// read says that the input is one epoch of inserts.
	read   bool
	params *data.Chunk
	// held is the bytes of state in memory, if there are no tables.
	held int64
	// shared, if set, also counts what other reads hold.
	shared *atomic.Int64
	serial uint64
}

func checkFormat(p *plan.Plan) error {
	if p.Format > plan.Format {
		return pgerr.New("0A000", "the plan has format %d, and this version of Freshet runs formats up to %d",
			p.Format, plan.Format)
	}
	return nil
}

// bind puts in the parameters of a read.
func (s *scope) bind(e *expr.Expr) *expr.Expr {
	if s.params == nil || e == nil {
		return e
	}
	return expr.BindParams(e, s.params)
}

// constant appends the value of an expression without columns to out, unless it fails with a reason.
func (s *scope) constant(e *expr.Expr, out *data.Vector) (reason, err error) {
	evaluator, err := expr.CompileUntil(s.Context, s.bind(e))
	if err != nil {
		return nil, err
	}
	failures := s.newFailures()
	value := evaluator.Eval(&data.Chunk{Weights: []int64{1}}, &failures)
	if reason := failures.Err(0); reason != nil {
		return reason, nil
	}
	out.AppendFrom(value, 0)
	return nil, nil
}

func (s *scope) reject(reason error, record string, weight int64) error {
	if s.Reject == nil {
		return reason
	}
	// Once the context has ended, rows fail through no fault of their own.
	if err := s.Context.Err(); err != nil {
		return err
	}
	return s.Reject(reason, record, weight)
}

// appendSerial appends what no other key in the actor's vnodes ends with: the attempt and a count, as uvarints.
func (s *scope) appendSerial(dst []byte) []byte {
	s.serial++
	return binary.AppendUvarint(binary.AppendUvarint(dst, s.Attempt), s.serial)
}

// open returns a state table, or nil if there are none.
func (s *scope) open(index int) table.Handle {
	if s.Table == nil {
		return nil
	}
	return s.Table(index)
}
