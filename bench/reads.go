package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// readLoad is the transfers a second during the reads.
const readLoad = 500

var balances = job{
	name: "balances", sql: "SELECT aid, bid, abalance FROM pgbench_accounts",
	digest: "count(*), sum(aid::bigint * abalance + bid)",
}

func pointReads(h *harness) error {
	b, err := h.startBank(h.scaled(1_000_000))
	if err != nil {
		return err
	}
	stop, err := b.keepTransferring(readLoad)
	if err != nil {
		return err
	}
	// PostgreSQL goes first, so that it need not share the machine with Freshet.
	peer, err := b.readByKey("PostgreSQL", b.server.URL, "pgbench_accounts", 0)
	if err != nil {
		return err
	}
	in, err := h.start(setup{}, b.source("pgbench_accounts"), balances)
	if err != nil {
		return err
	}
	own, err := b.readByKey("Freshet", in.conn.Config().ConnString(), balances.name, in.process)
	if err != nil {
		return err
	}
	stop()
	if err := b.awaitSessions(); err != nil {
		return err
	}
	if err := b.compare(in, balances); err != nil {
		return err
	}
	if err := b.compareByKey(in); err != nil {
		return err
	}
	h.medianAtLeast("rate, against PostgreSQL", times, own.over(peer), 0.7)
	return nil
}

// readByKey returns each run's reads a second. The server's CPU time is printed if it is one process.
func (b *bank) readByKey(side, url, relation string, server process) (rates runs, err error) {
	script := fmt.Sprintf("\\set aid random(1, %d)\nSELECT abalance FROM %s WHERE aid = :aid", b.accounts, relation)
	read := func(d time.Duration) (float64, error) {
		return b.runPgbench(url, script, "--client=8", "--jobs=2", fmt.Sprint("--time=", d.Seconds()))
	}
	if _, err := read(2 * time.Second); err != nil { // It warms the caches.
		return nil, err
	}
	window := b.window(15 * time.Second)
	for range b.runs {
		var rate float64
		measure := func() (err error) {
			rate, err = read(window)
			return err
		}
		cost := ""
		if server == 0 {
			err = measure()
		} else {
			var took span
			took, err = server.time(func() error { return b.profiled(b.name, measure) })
			cost = fmt.Sprintf(" (%.1f µs of CPU each)", float64(took.cpu.Microseconds())/(rate*window.Seconds()))
		}
		if err != nil {
			return nil, err
		}
		b.note(side, "%.0f reads/s%s", rate, cost)
		rates = append(rates, rate)
	}
	return rates, nil
}

// compareByKey reads accounts that have changed and accounts that have not, with a prepared statement.
func (b *bank) compareByKey(in *installation) error {
	var keys []int32
	if err := b.conn.QueryRow(b.ctx, "SELECT ARRAY(SELECT aid FROM pgbench_history LIMIT 1000)").Scan(&keys); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		keys = append(keys, 1+random.Int32N(int32(b.accounts)))
	}
	for _, key := range keys {
		var got, want int
		if err := b.conn.QueryRow(b.ctx, "SELECT abalance FROM pgbench_accounts WHERE aid = $1", key).Scan(&want); err != nil {
			return err
		}
		if err := in.conn.QueryRow(b.ctx, "SELECT abalance FROM "+balances.name+" WHERE aid = $1", key).Scan(&got); err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("wrong result: the balance of account %d is %d, not %d", key, got, want)
		}
	}
	return nil
}
