package main

import "io"

func copyAccounts(h *harness) error {
	b, err := h.startBank(h.scaled(10_000_000))
	if err != nil {
		return err
	}
	copyTo := func() error {
		_, err := b.conn.PgConn().CopyTo(h.ctx, io.Discard, "COPY pgbench_accounts TO STDOUT")
		return err
	}
	var peer, own runs
	for run := range b.runs {
		took, err := self().time(copyTo)
		if err != nil {
			return err
		}
		peer = append(peer, h.rate("COPY TO into nothing", b.accounts, took))
		if took, err = b.timeFirstCopy(run == 0); err != nil {
			return err
		}
		own = append(own, h.rate("Freshet", b.accounts, took))
	}
	h.medianAtLeast("rate, against COPY TO", times, own.over(peer), 0.5)
	return nil
}

func (b *bank) timeFirstCopy(check bool) (span, error) {
	in, err := b.start(setup{})
	if err != nil {
		return span{}, err
	}
	took, err := in.timeFilling(b.source("pgbench_accounts"))
	if err == nil && check {
		err = b.compare(in, job{
			name: "pgbench_accounts", sql: "SELECT * FROM pgbench_accounts",
			digest: "count(*), sum(aid::bigint * bid + abalance), sum(octet_length(filler))",
		})
	}
	if err != nil {
		return took, err
	}
	return took, in.stop()
}
