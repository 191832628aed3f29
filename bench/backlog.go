package main

import (
	"fmt"
	"strconv"
	"time"
)

const peerPublication = "peers"

// backlog is transfers that were made while no slot was being read.
type backlog struct {
	*bank
	transfers int
	// moved is the sum of their amounts.
	moved int64
}

func (l *backlog) changes() int { return l.transfers * changesPerTransfer }

func drainBacklog(h *harness) error {
	b, err := h.startBank(h.scaled(1_000_000))
	if err != nil {
		return err
	}
	l := &backlog{bank: b, transfers: h.scaled(1_000_000)}
	stopped, err := l.pileUp()
	if err != nil {
		return err
	}
	var bare, debezium, own runs
	for run, in := range stopped {
		for _, side := range []struct {
			name  string
			rates *runs
			drain func() (span, error)
		}{
			{"a bare pglogrepl client", &bare, func() (span, error) { return l.discard(peerSlot("bare", run)) }},
			{"Debezium", &debezium, func() (span, error) { return l.throughDebezium(peerSlot("debezium", run)) }},
			{"Freshet", &own, func() (span, error) { return l.throughView(in) }},
		} {
			took, err := side.drain()
			if err != nil {
				return fmt.Errorf("%s: %w", side.name, err)
			}
			*side.rates = append(*side.rates, h.rate(side.name, l.changes(), took))
		}
	}
	h.medianAtLeast("rate, against the bare client", times, own.over(bare), 0.8)
	h.medianAtLeast("rate, against Debezium", times, own.over(debezium), 2)
	return nil
}

func peerSlot(peer string, run int) string { return peer + "_" + strconv.Itoa(run) }

func (l *backlog) startAndStop() (*installation, error) {
	in, err := l.start(setup{}, l.source(bankTables...), branchTotals)
	if err != nil {
		return nil, err
	}
	return in, in.stop()
}

// pileUp gives each run of each side a slot, and then makes the transfers. So all read the same WAL.
func (l *backlog) pileUp() (stopped []*installation, err error) {
	if _, err := l.conn.Exec(l.ctx, "CREATE PUBLICATION "+peerPublication+" FOR ALL TABLES"); err != nil {
		return nil, err
	}
	for run := range l.runs {
		in, err := l.startAndStop()
		if err != nil {
			return nil, err
		}
		stopped = append(stopped, in)
		_, err = l.conn.Exec(l.ctx, "SELECT pg_create_logical_replication_slot(name, 'pgoutput') FROM unnest($1::text[]) name",
			[]string{peerSlot("bare", run), peerSlot("debezium", run)})
		if err != nil {
			return nil, err
		}
	}
	if _, err := l.conn.Exec(l.ctx, fmt.Sprintf("CALL transfer(%d)", l.transfers)); err != nil {
		return nil, err
	}
	return stopped, l.conn.QueryRow(l.ctx, "SELECT sum(delta) FROM pgbench_history").Scan(&l.moved)
}

// throughView measures from when the server starts to send until a default read of the view has the last transfer.
func (l *backlog) throughView(in *installation) (took span, err error) {
	// What an earlier side has left must not be taken for Freshet's stream.
	if err := l.awaitSenders("true", "0"); err != nil {
		return took, err
	}
	sending := make(chan error, 1)
	var began time.Time
	go func() {
		err := l.awaitSenders("state <> 'startup'", "1")
		began = time.Now()
		sending <- err
	}()
	if err := in.launch(); err != nil {
		l.fail(err)
	}
	if err := <-sending; err != nil {
		return took, err
	}
	err = l.profiled(l.name, func() (err error) {
		took, err = in.process.time(func() error { return in.awaitTransfers(l.transfers) })
		took.wall = time.Since(began)
		return err
	})
	if err == nil {
		err = l.compare(in, branchTotals)
	}
	if err != nil {
		return took, err
	}
	return took, in.stop()
}

func (b *bank) awaitSenders(condition, count string) error {
	return b.poll(func() (bool, error) {
		found, err := b.row(b.conn, "SELECT count(*) FROM pg_stat_replication WHERE "+condition)
		return found == count, err
	})
}

func (in *installation) awaitTransfers(count int) error {
	return in.poll(func() (bool, error) {
		var seen int
		err := in.conn.QueryRow(in.ctx, "SELECT coalesce(sum(transfers), 0)::bigint FROM "+branchTotals.name).Scan(&seen)
		return seen >= count, err
	})
}
