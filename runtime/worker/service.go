package worker

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"freshet.dev/freshet/runtime/changelog"
	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/rpc"
	"freshet.dev/freshet/runtime/state/table"
)

// messageBytes is the size at which a stream's message is sent off.
const messageBytes = 256 << 10

var errNoAttempt = status.Error(codes.NotFound, "that attempt does not run here")

// service answers other workers and the gateways.
type service struct {
	rpc.UnimplementedWorkerServer
	w *Worker
}

func (s service) Exchange(stream rpc.Worker_ExchangeServer) error {
	packet, err := stream.Recv()
	if err != nil {
		return err
	}
	route := packet.GetRoute()
	a := s.w.attempts.built(route.GetAttempt())
	if a == nil {
		return errNoAttempt
	}
	in := a.inboxes[actorID{int(route.GetFragment()), int(route.GetSlot())}]
	if in == nil || int(route.GetFrom()) >= len(a.flow.Job.Plan.Fragments) {
		return status.Error(codes.NotFound, "that actor does not run here")
	}
	types := typesSent(a.flow.Job.Plan, int(route.GetFrom()), int(route.GetFragment()))
	inlet, chunk := in.newInlet(int(route.GetFrom()), types), data.NewChunk(types)
	for err == nil {
		if packet.GetChunk() == nil {
			err = inlet.barrier(data.Barrier{Epoch: data.Epoch(packet.GetEpoch()), Checkpoint: packet.GetCheckpoint(), Timed: packet.GetTimed()})
		} else if _, err = data.ReadChunk(packet.GetChunk(), chunk); err == nil {
			chunk, err = inlet.pass(chunk)
		}
		if err == nil {
			packet, err = stream.Recv()
		}
	}
	a.cancel(lostPeer(err))
	return err
}

func (s service) Tail(request *rpc.TailRequest, stream rpc.Worker_TailServer) error {
	a := s.w.attempts.built(request.GetAttempt())
	if a == nil {
		return errNoAttempt
	}
	tail := a.tails[tailID{table.ID(request.GetOutput()), int(request.GetSlot())}]
	if tail == nil {
		return status.Error(codes.NotFound, "that output is not made here")
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	frames, size, err := tail.Open(ctx, data.Epoch(request.GetAfter()), data.Epoch(request.GetThrough()), request.GetSkip())
	if errors.Is(err, changelog.ErrCommitted) {
		return status.Error(codes.NotFound, err.Error())
	}
	// Send has copied a message by the time it returns.
	for piece := make([]byte, min(size, messageBytes)); err == nil && size > 0; {
		piece = piece[:min(size, messageBytes)]
		if _, err = io.ReadFull(frames, piece); err != nil {
			return status.Error(codes.NotFound, changelog.ErrCommitted.Error())
		}
		size, err = size-int64(len(piece)), stream.Send(&rpc.Frames{Bytes: piece})
	}
	return err
}
