package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// probeInterval does not divide an epoch, so probes fall evenly on all its parts.
	probeInterval = 7 * time.Millisecond
	// lookInterval is how often the view is read, and so by how much a latency may be overstated.
	lookInterval = 10 * time.Millisecond

	intervals unit = "%.2f intervals"
)

// A probe is a transfer to an account that is alone in branch 0, so that branch's row of the view counts the probes.
const (
	probeAccount = "INSERT INTO pgbench_accounts (aid, bid, abalance) VALUES (0, 0, 0)"
	probeInsert  = "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (0, 0, 0, 1, now())"
	probeCount   = "SELECT coalesce(max(transfers), 0) FROM totals WHERE bid = 0"
)

func commitToVisible(h *harness) error {
	b, err := h.startBank(h.scaled(1_000_000))
	if err != nil {
		return err
	}
	if _, err := b.conn.Exec(h.ctx, probeAccount); err != nil {
		return err
	}
	in, err := h.start(setup{}, b.source(bankTables...), branchTotals)
	if err != nil {
		return err
	}
	top, err := b.topRate(in)
	if err != nil {
		return err
	}
	h.note("top rate", "%.0f changes/s", top*changesPerTransfer)
	stop, err := b.keepTransferring(top / 2)
	if err != nil {
		return err
	}
	var committed, latest runs
	for range b.runs {
		p99, err := b.probe(in, "committed", "latest")
		if err != nil {
			return err
		}
		committed, latest = append(committed, p99[0]), append(latest, p99[1])
	}
	stop()
	if err := b.awaitSessions(); err != nil {
		return err
	}
	if err := b.compare(in, branchTotals); err != nil {
		return err
	}
	h.medianUnder("p99 of a default read", intervals, committed, 1.5)
	h.medianUnder("p99 with freshet.read = 'latest'", intervals, latest, 0.3)
	return nil
}

// topRate returns the transfers a second that the server and Freshet reach together when nothing holds the writers back.
func (b *bank) topRate(in *installation) (float64, error) {
	writing := b.window(20 * time.Second)
	began := time.Now()
	calls, err := b.runPgbench(b.server.URL, transferScript, "--client=2", fmt.Sprint("--time=", writing.Seconds()))
	if err == nil {
		err = in.flush()
	}
	// A view that keeps up is still an interval behind.
	took := max(time.Since(began)-in.setup.checkpoint, writing)
	return calls * transfersPerCall * writing.Seconds() / took.Seconds(), err
}

// probe commits probes for a while. For each way of reading it returns the 99th percentile, in checkpoint intervals, of the
// time from just before a commit until a read has returned it.
func (b *bank) probe(in *installation, modes ...string) (p99 []float64, err error) {
	if err := in.flush(); err != nil {
		return nil, err
	}
	var before int
	if err := in.conn.QueryRow(b.ctx, probeCount).Scan(&before); err != nil {
		return nil, err
	}
	observers := make([]*observer, len(modes))
	for i, mode := range modes {
		if observers[i], err = in.observe(mode, before); err != nil {
			return nil, err
		}
	}
	var sent []time.Time
	stop := b.every(probeInterval, func() error {
		sent = append(sent, time.Now())
		_, err := b.conn.Exec(b.ctx, probeInsert)
		return err
	})
	err = b.profiled(b.name, func() error { return b.pause(b.window(30 * time.Second)) })
	if stop(); err != nil {
		return nil, err
	}
	for i, o := range observers {
		latencies, err := o.latencies(sent)
		if err != nil {
			return nil, err
		}
		at := func(percentile int) time.Duration { return latencies[(len(latencies)-1)*percentile/100] }
		b.note(modes[i], "median %d ms, p99 %d ms, worst %d ms, of %d probes", at(50).Milliseconds(), at(99).Milliseconds(), at(100).Milliseconds(), len(sent))
		p99 = append(p99, at(99).Seconds()/in.setup.checkpoint.Seconds())
	}
	return p99, nil
}

// observer notes when each probe is first seen. seen belongs to the background until stop has been called.
type observer struct {
	*harness
	conn   *pgx.Conn
	before int
	seen   []time.Time
	count  atomic.Int64
	stop   func()
}

func (in *installation) observe(mode string, before int) (*observer, error) {
	conn, err := in.dial(in.conn.Config().ConnString() + "&freshet.read=" + mode)
	if err != nil {
		return nil, err
	}
	o := &observer{harness: in.harness, conn: conn, before: before}
	o.stop = in.every(lookInterval, o.look)
	return o, nil
}

func (o *observer) look() error {
	var count int
	err := o.conn.QueryRow(o.ctx, probeCount).Scan(&count)
	for now := time.Now(); len(o.seen) < count-o.before; {
		o.seen = append(o.seen, now)
	}
	o.count.Store(int64(len(o.seen)))
	return err
}

// latencies waits for the last probes, and returns the time that each has taken, shortest first.
func (o *observer) latencies(sent []time.Time) (all []time.Duration, err error) {
	for o.count.Load() < int64(len(sent)) && err == nil {
		err = o.pause(lookInterval)
	}
	if o.stop(); err != nil {
		return nil, err
	}
	for i, at := range sent {
		all = append(all, o.seen[i].Sub(at))
	}
	slices.Sort(all)
	return all, nil
}
