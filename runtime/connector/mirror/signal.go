package mirror

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"
)

// Closed reports whether a channel that carries nothing has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Signal wakes whoever waits on a channel of capacity one, now or next.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Idle is what a reader with nothing to do waits for.
type Idle struct {
	// Blocks is nil while a copy holds the stream up.
	Blocks     <-chan []byte
	Wake, Stop <-chan struct{}
	// Copying ends the wait after Poll.
	Copying bool
	Clock   clockwork.Clock
}

// Wait returns a block of the stream, if that is what has ended it.
func (i Idle) Wait(ctx context.Context) (block []byte, ok bool) {
	var poll <-chan time.Time
	if i.Copying {
		timer := i.Clock.NewTimer(Poll)
		defer timer.Stop()
		poll = timer.Chan()
	}
	select {
	case block, ok = <-i.Blocks:
	case <-i.Wake:
	case <-poll:
	case <-i.Stop:
	case <-ctx.Done():
	}
	return block, ok
}

// Ask has one of a reader's goroutines answer a question. If the reader ends first, the error is its explained cause.
func Ask[T any](ctx, reader context.Context, questions chan<- chan<- T, explain func(error) error) (answer T, err error) {
	for answers := make(chan T, 1); ; questions = nil {
		select {
		case questions <- answers:
		case answer = <-answers:
			return answer, nil
		case <-ctx.Done():
			return answer, context.Cause(ctx)
		case <-reader.Done():
			return answer, explain(context.Cause(reader))
		}
	}
}
