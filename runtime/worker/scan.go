package worker

import (
	"cmp"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/rpc"
	"freshet.dev/freshet/runtime/state"
	"freshet.dev/freshet/runtime/state/table"
)

func (s service) Scan(request *rpc.ScanRequest, stream rpc.Worker_ScanServer) error {
	store := s.w.attempts.storeOf(table.ID(request.GetTable()))
	if store == nil {
		return errNoAttempt
	}
	entries, err := store.Read(table.ID(request.GetTable()), data.Epoch(request.GetEpoch()), request.GetLo(), request.GetHi())
	if errors.Is(err, state.ErrNotHere) {
		return status.Error(codes.NotFound, err.Error())
	} else if err != nil {
		return err
	}
	var batch []byte
	for err == nil && entries.Next() {
		if batch = rpc.AppendEntry(batch, entries.Key(), entries.Value()); len(batch) >= messageBytes {
			err, batch = stream.Send(&rpc.Entries{Bytes: batch}), batch[:0]
		}
	}
	if err = cmp.Or(entries.Close(), err); err != nil || len(batch) == 0 {
		return err
	}
	return stream.Send(&rpc.Entries{Bytes: batch})
}
