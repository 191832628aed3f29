package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/rpc"
	"freshet.dev/freshet/runtime/rpc/identity"
	"freshet.dev/freshet/runtime/state"
	"freshet.dev/freshet/runtime/state/table"
	"freshet.dev/freshet/runtime/version"
)

// keptEpochs is some ten seconds of them.
const keptEpochs = 128

// finished has the recent epochs at which an attempt's actors here have had exactly their inputs' changes. Between
// checkpoints they may have had less: then the view shows part of an upstream transaction, and must not be read. It is
// safe for concurrent use.
type finished struct {
	mu            sync.Mutex
	exact, spoilt []data.Epoch
}

// spoil says that an actor will end an epoch without all its changes.
func (f *finished) spoil(epoch data.Epoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.spoilt, epoch) {
		f.spoilt = append(f.spoilt, epoch)
	}
}

// add says that all actors have ended an epoch.
func (f *finished) add(epoch data.Epoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.spoilt, epoch); i >= 0 {
		f.spoilt = slices.Delete(f.spoilt, i, i+1)
		return
	}
	f.exact = append(f.exact[max(0, len(f.exact)+1-keptEpochs):], epoch)
}

func (f *finished) list() []int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return rpc.Each(f.exact, func(epoch data.Epoch) int64 { return int64(epoch) })
}

func (g guard) Finished(ctx context.Context, request *rpc.FinishedRequest) (*rpc.FinishedResponse, error) {
	if err := rpc.AdmitOnly(ctx, "list epochs", identity.Gateway()); err != nil {
		return nil, err
	}
	return g.service.Finished(ctx, request)
}

func (s service) Finished(_ context.Context, request *rpc.FinishedRequest) (*rpc.FinishedResponse, error) {
	a := s.w.attempts.built(request.GetAttempt())
	if a == nil {
		return nil, errNoAttempt
	}
	// The version is taken last, so that it has any swap that the epochs have passed.
	response := &rpc.FinishedResponse{Epochs: a.epochs.finished.list()}
	v := a.versions.Get()
	if !a.lives(v) {
		return nil, errNoAttempt
	}
	for _, input := range a.flow.Inputs() {
		response.Inputs = append(response.Inputs, uint64(v.Serving(input.Relation).ID))
	}
	a.store.ExpectChanges(rpc.Each(v.OutputsOf(a.flow.ID), func(o *version.Output) table.ID { return o.ID }))
	return response, nil
}

func (g guard) Changes(request *rpc.ChangesRequest, stream rpc.Worker_ChangesServer) error {
	if err := rpc.AdmitOnly(stream.Context(), "read uncommitted rows", identity.Gateway()); err != nil {
		return err
	}
	return g.service.Changes(request, stream)
}

func (s service) Changes(request *rpc.ChangesRequest, stream rpc.Worker_ChangesServer) error {
	a := s.w.attempts.built(request.GetAttempt())
	if a == nil {
		return errNoAttempt
	}
	var batch []byte
	err := a.store.Changes(stream.Context(), table.ID(request.GetTable()), data.Epoch(request.GetAfter()), data.Epoch(request.GetThrough()),
		request.GetLo(), request.GetHi(), func(key, value []byte, deleted bool) (err error) {
			if batch = rpc.AppendChange(batch, key, value, deleted); len(batch) >= messageBytes {
				err, batch = stream.Send(&rpc.Entries{Bytes: batch}), batch[:0]
			}
			return err
		})
	switch {
	case a.ctx.Err() != nil: // The store may have answered for the next attempt.
		return errNoAttempt
	case errors.Is(err, state.ErrNotHere):
		return status.Error(codes.NotFound, err.Error())
	case err != nil || len(batch) == 0:
		return err
	}
	return stream.Send(&rpc.Entries{Bytes: batch})
}
