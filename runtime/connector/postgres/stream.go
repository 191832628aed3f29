package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"freshet.dev/freshet/runtime/connector/mirror"
)

const (
	// blockBytes and queuedBlocks bound what is read ahead of the reader, give or take a row.
	blockBytes   = 64 << 10
	queuedBlocks = 8
	// gatherTime lets messages pile up in the socket. The server sends each by itself, and waking for each costs both
	// sides more than the message does.
	gatherTime = 2 * time.Millisecond
	// statusGap keeps a server that asks for status in a loop, as it does while shutting down, from spinning us.
	statusGap = 10 * time.Millisecond
)

// stream is the replication connection. One goroutine receives and another reports, so that the server hears from
// us even while the reader is held up.
type stream struct {
	source *source
	conn   *pgconn.HijackedConn
	// blocks carries messages to the reader, each behind its length as a uint32. spare brings the memory back.
	blocks, spare chan []byte
	// acked is the only position that the server is ever told.
	acked     atomic.Uint64
	reportNow chan struct{}
}

// startStream takes over the replication session. Transactions that committed before position are not sent.
func (s *source) startStream(ctx context.Context, replication *session, position lsn) (*stream, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := pglogrepl.StartReplication(ctx, replication.conn, quoteName(s.slot), position, pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "publication_names '" + strings.ReplaceAll(quoteName(s.publication), "'", "''") + "'"},
	})
	if sqlState(err) == codeObjectInUse {
		return nil, slotInUse(s.slot)
	}
	if err != nil {
		return nil, err
	}
	conn, err := replication.conn.Hijack()
	if err != nil {
		return nil, err
	}
	started := &stream{
		source: s, conn: conn, reportNow: make(chan struct{}, 1),
		blocks: make(chan []byte, queuedBlocks), spare: make(chan []byte, queuedBlocks),
	}
	started.acked.Store(uint64(position))
	return started, nil
}

func (s *stream) close() { _ = s.conn.Conn.Close() }

func (s *stream) ack(position lsn) {
	for old := s.acked.Load(); uint64(position) > old; old = s.acked.Load() {
		if s.acked.CompareAndSwap(old, uint64(position)) {
			mirror.Signal(s.reportNow)
		}
	}
}

// receive runs until the connection fails or is closed.
func (s *stream) receive(ctx context.Context) error {
	for {
		var block []byte
		select {
		case block = <-s.spare:
		default:
			block = make([]byte, 0, blockBytes+blockBytes/8)
		}
		block, err := s.fill(block[:0])
		if err != nil {
			return err
		}
		drained := len(block) < blockBytes
		select {
		case s.blocks <- block:
		case <-ctx.Done():
			return nil
		}
		if drained {
			time.Sleep(gatherTime)
		}
	}
}

// fill waits for a message, and adds those that have begun to arrive behind it.
func (s *stream) fill(block []byte) ([]byte, error) {
	if err := s.conn.Conn.SetReadDeadline(time.Now().Add(s.source.tuning.silence)); err != nil {
		return nil, err
	}
	for len(block) == 0 || len(block) < blockBytes && s.conn.Frontend.ReadBufferLen() > 0 {
		message, err := s.conn.Frontend.Receive()
		if err != nil {
			return nil, err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			if asksForStatus(message.Data) {
				mirror.Signal(s.reportNow)
			}
			block = append(binary.BigEndian.AppendUint32(block, uint32(len(message.Data))), message.Data...)
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, fmt.Errorf("the server ended the stream: %w", io.EOF)
		}
	}
	return block, nil
}

func asksForStatus(message []byte) bool {
	return len(message) == 18 && message[0] == tagKeepalive && message[17] != 0
}

// recycle hands back a block that has been applied, unless a huge row has blown it up.
func (s *stream) recycle(block []byte) {
	if cap(block) <= 4*blockBytes {
		select {
		case s.spare <- block:
		default:
		}
	}
}

// report sends status until ctx ends. The timed ones ask for an answer, so that silence means a dead connection.
func (s *stream) report(ctx context.Context) error {
	ticker := s.source.options.Clock.NewTicker(s.source.tuning.statusInterval)
	defer ticker.Stop()
	for timed := true; ; {
		if err := s.sendStatus(timed); err != nil {
			return err
		}
		if err := s.source.sleep(ctx, statusGap); err != nil {
			return err
		}
		select {
		case <-ticker.Chan():
			timed = true
		case <-s.reportNow:
			timed = false
		case <-ctx.Done():
			return nil
		}
	}
}

// sendStatus gives the acked position as written, flushed and applied. While the server is further than that, it
// sends a keepalive whenever it runs out of WAL, which is how the reader learns at once of WAL that is not for it.
func (s *stream) sendStatus(askForAnswer bool) error {
	postgresEpoch := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	status, acked := []byte{pglogrepl.StandbyStatusUpdateByteID}, s.acked.Load()
	for _, field := range []uint64{acked, acked, acked, uint64(s.source.options.Clock.Since(postgresEpoch).Microseconds())} {
		status = binary.BigEndian.AppendUint64(status, field)
	}
	if status = append(status, 0); askForAnswer {
		status[len(status)-1] = 1
	}
	frame, err := (&pgproto3.CopyData{Data: status}).Encode(nil)
	if err == nil {
		err = s.conn.Conn.SetWriteDeadline(time.Now().Add(s.source.tuning.silence))
	}
	if err == nil {
		_, err = s.conn.Conn.Write(frame)
	}
	return err
}
