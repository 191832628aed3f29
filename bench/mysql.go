package main

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"freshet.dev/freshet/internal/mysqltest"
)

const binlogMemory = 256 * mebibyte

// binlogTotals takes the changes of both large tables.
var binlogTotals = job{
	name: branchTotals.name, digest: "count(*), sum(transfers), sum((bid + 1) * moved)",
	sql: `SELECT bid, sum(n) AS transfers, sum(amount) AS moved FROM (SELECT bid, 1 AS n, delta AS amount FROM pgbench_history
		UNION ALL SELECT bid, 0, abalance FROM pgbench_accounts) changes GROUP BY bid`,
}

// binlog is transfers that were made in MySQL while nobody was reading.
type binlog struct {
	*harness
	server    *mysqltest.Server
	transfers int
	// before is the GTIDs without them, and digest that of binlogTotals after them.
	before, digest string
}

func drainBinlog(h *harness) (err error) {
	l := &binlog{harness: h, transfers: h.scaled(500_000)}
	if l.server, err = mysqltest.Launch(mysqltest.MySQL, h.dir, "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=1G"); err != nil {
		return err
	}
	h.atEnd(l.server.Close)
	stopped, err := l.pileUp()
	if err != nil {
		return err
	}
	var bare, own runs
	var memory float64
	for _, in := range stopped {
		took, err := self().time(l.discard)
		if err != nil {
			return err
		}
		bare = append(bare, h.rate("a bare go-mysql client", l.transfers*changesPerTransfer, took))
		took, peak, err := l.throughView(in)
		if err != nil {
			return err
		}
		own, memory = append(own, h.rate("Freshet", l.transfers*changesPerTransfer, took)), max(memory, peak)
	}
	h.medianAtLeast("rate, against the bare client", times, own.over(bare), 0.5)
	h.atMost("memory", mebibytes, memory, binlogMemory/mebibyte)
	return nil
}

// value runs statements, and returns the last one's first row as text.
func (l *binlog) value(statements ...string) (string, error) {
	rows, err := l.server.Query(mysqltest.Bank, statements...)
	if err != nil {
		return "", err
	}
	return strings.Join(rows[0], " "), nil
}

// pileUp leaves an installation for each run that has copied the tables, and then makes the transfers.
func (l *binlog) pileUp() (stopped []*installation, err error) {
	if err := l.server.MakeBank(min(l.scaled(1_000_000), 1_000_000)); err != nil {
		return nil, err
	}
	bank := source{"bank", fmt.Sprintf(`mysql: {url: %q, tables: [{name: "*"}]}`, l.server.URL(mysqltest.Bank))}
	for range l.runs {
		in, err := l.start(setup{memory: binlogMemory}, bank, binlogTotals)
		if err == nil {
			err = in.stop()
		}
		if err != nil {
			return nil, err
		}
		stopped = append(stopped, in)
	}
	if l.before, err = l.value("SELECT @@global.gtid_executed"); err != nil {
		return nil, err
	}
	l.digest, err = l.value(fmt.Sprintf("CALL transfer(%d)", l.transfers), fmt.Sprintf("SELECT %s FROM (%s) v", binlogTotals.digest, binlogTotals.sql))
	return stopped, err
}

// discard has the library decode each row, in the goroutine that reads it.
func (l *binlog) discard() error {
	after, err := mysql.ParseMysqlGTIDSet(l.before)
	if err != nil {
		return err
	}
	counter := &commitCounter{left: l.transfers, done: make(chan struct{})}
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: 100, Host: "127.0.0.1", Port: uint16(l.server.Port), User: mysqltest.User, Password: mysqltest.Password,
		DiscardGTIDSet: true, SynchronousEventHandler: counter, Logger: slog.New(slog.DiscardHandler),
	})
	defer syncer.Close()
	if _, err := syncer.StartSyncGTID(after); err != nil {
		return err
	}
	select {
	case <-counter.done:
		return nil
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

type commitCounter struct {
	left int
	done chan struct{}
}

func (c *commitCounter) HandleEvent(event *replication.BinlogEvent) error {
	if event.Header.EventType == replication.XID_EVENT {
		if c.left--; c.left == 0 {
			close(c.done)
		}
	}
	return nil
}

// throughView measures from the start of the process until a default read of the view has the last transfer.
func (l *binlog) throughView(in *installation) (took span, memory float64, err error) {
	began := time.Now()
	if err := in.launch(); err != nil {
		return took, 0, err
	}
	peak := l.watchMemory(in.process)
	err = l.profiled(l.name, func() (err error) {
		took, err = in.process.time(func() error { return in.awaitTransfers(l.transfers) })
		took.wall = time.Since(began)
		return err
	})
	if memory = peak(); err == nil {
		err = in.expect(binlogTotals, l.digest)
	}
	if err != nil {
		return took, 0, err
	}
	return took, memory, in.stop()
}
