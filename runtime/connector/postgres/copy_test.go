package postgres

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"freshet.dev/freshet/internal/pgtest"
	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/connector/mirror"
)

const churnTables = `
	CREATE TABLE docs (id int PRIMARY KEY, hits int, body text) WITH (fillfactor = 50);
	CREATE TABLE words (word text COLLATE "en-x-icu" PRIMARY KEY, hits int);
	CREATE TABLE parts (id int, shard int, hits int, body text, PRIMARY KEY (shard, id)) PARTITION BY LIST (shard);
	CREATE TABLE parts_0 PARTITION OF parts FOR VALUES IN (0); CREATE TABLE parts_1 PARTITION OF parts DEFAULT;
	CREATE TABLE bag (n int, body text); ALTER TABLE bag REPLICA IDENTITY FULL;
	ALTER TABLE docs ALTER body SET STORAGE EXTERNAL; ALTER TABLE parts ALTER body SET STORAGE EXTERNAL;
	CREATE FUNCTION body(n int) RETURNS text RETURN repeat(md5(n::text), CASE WHEN n % 2 = 0 THEN 70 ELSE 1 END);
	CREATE FUNCTION word(n int) RETURNS text RETURN (ARRAY['a', 'B', 'é', 'Z', '_'])[n % 5 + 1] || n;
	INSERT INTO docs SELECT g, 0, body(g) FROM generate_series(1, 600) g;
	INSERT INTO words SELECT word(g), 0 FROM generate_series(1, 600) g;
	INSERT INTO parts SELECT g, g % 3, 0, body(g) FROM generate_series(1, 600) g;
	INSERT INTO bag SELECT g % 200, body(g % 10) FROM generate_series(1, 300) g`

// churn returns a transaction of a few random changes, which sometimes stays open for a moment.
func churn(random *rand.Rand) string {
	statements := []string{
		"INSERT INTO docs VALUES ($a, 0, body($b)) ON CONFLICT DO NOTHING",
		"UPDATE docs SET hits = hits + 1 WHERE id IN ($a, 2)",
		"UPDATE docs SET id = $b WHERE id = $a AND NOT EXISTS (SELECT FROM docs WHERE id = $b)",
		"UPDATE docs SET body = body($b) WHERE id = $a",
		"DELETE FROM docs WHERE id = $a",
		"INSERT INTO words VALUES (word($a), 0) ON CONFLICT (word) DO UPDATE SET hits = words.hits + 1",
		"UPDATE words SET word = word($b) WHERE word = word($a) AND NOT EXISTS (SELECT FROM words WHERE word = word($b))",
		"DELETE FROM words WHERE word = word($a)",
		"UPDATE parts SET shard = $b % 3, hits = hits + 1 WHERE id = $a",
		"INSERT INTO bag VALUES ($a % 200, body($b % 10))",
		"UPDATE bag SET n = $b % 200 WHERE n = $a",
		"DELETE FROM bag WHERE ctid = (SELECT ctid FROM bag WHERE n = $a % 200 LIMIT 1)",
		"SELECT pg_sleep(0.002)",
	}
	var transaction []string
	for range 1 + random.IntN(4) {
		values := strings.NewReplacer("$a", fmt.Sprint(random.IntN(900)), "$b", fmt.Sprint(random.IntN(900)))
		transaction = append(transaction, values.Replace(statements[random.IntN(len(statements))]))
	}
	return "SET LOCAL deadlock_timeout = 10;" + strings.Join(transaction, ";")
}

func TestCopiesUnderWritesAndCrashes(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e, random := newEngine(t, churnTables), rand.New(rand.NewPCG(seed, 0))
			e.tuning.rangeBytes, e.tuning.rangeLimit = 16<<10, 128<<10
			e.pace.Store(&connector.Pace{RowsPerSecond: 1000})
			var stops []func()
			for writer := range uint64(2) {
				own := rand.New(rand.NewPCG(seed, writer+1))
				stops = append(stops, e.load(func() string { return churn(own) }))
			}
			crashes := 0
			mishap := func() bool {
				switch roll := random.IntN(100); {
				case roll < 4 && crashes < 4:
					crashes++
					e.check(e.tryRead())
					e.open()
				case roll < 7:
					e.exec("VACUUM docs, parts")
				}
				return e.complete()
			}
			e.open()
			e.until("the first copy is complete", mishap)
			served := slices.Clone(e.copies)
			e.backfill("docs", "words", "parts", "bag")
			crashes = 0
			e.until("the second copy is complete", mishap)
			for _, stop := range stops {
				stop()
			}
			e.catchUp()
			for _, c := range served {
				e.expectEqual(c, c.Name)
			}
			e.swap()
			e.catchUp()
			if got := e.committedState.Len(); got != 3 {
				t.Errorf("the state has %d entries, want only position, unseen and progress", got)
			}
		})
	}
}

func TestCompleteCopiesAgreeAtEveryCheckpoint(t *testing.T) {
	e := newEngine(t, `CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT generate_series(0, 2999), 0;
		CREATE TABLE history (delta int); ALTER TABLE history REPLICA IDENTITY FULL; INSERT INTO history SELECT 0 FROM generate_series(1, 2000)`)
	e.tuning.rangeBytes = 4 << 10
	random := rand.New(rand.NewPCG(1, 2))
	e.load(func() string {
		return fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d; INSERT INTO history VALUES (%[1]d); SELECT pg_sleep(0.001)",
			random.IntN(9), random.IntN(3000))
	})
	e.open()
	e.until("the copies are complete", e.complete)
	total := func(name string) (sum int64) {
		for row, count := range e.newest(name).downstream {
			var amount int64
			_, err := fmt.Sscan(row[strings.LastIndex(row, "|")+1:], &amount)
			e.check(err)
			sum += amount * count
		}
		return sum
	}
	for range 20 {
		if accounts, history := total("accounts"), total("history"); accounts != history {
			t.Fatalf("the accounts hold %d, and the history %d", accounts, history)
		}
		e.step()
	}
}

const numbersTable = `CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	INSERT INTO t SELECT g, 0, CASE WHEN g % 500 = 0 THEN repeat('x', 10000) END FROM generate_series(1, 5000) g`

// halt copies a part of t, and leaves the copy suspended with no range under way.
func (e *engine) halt() connector.Copy {
	e.t.Helper()
	e.pace.Store(&connector.Pace{RowsPerSecond: 2000})
	e.open()
	e.until("some rows are copied", func() bool { return e.copyOf("t").RowsDone >= 500 })
	e.pace.Store(&connector.Pace{Suspended: true})
	e.until("the ranges have landed", func() bool { return len(e.reader.(*reader).copier.tasks) == 0 })
	if e.complete() {
		e.t.Fatal("the copy ignored its pace")
	}
	return e.copyOf("t")
}

func TestCopySuspendsAndResumesAfterCrash(t *testing.T) {
	e := newEngine(t, numbersTable)
	halted := e.halt()
	if halted.RowsTotal < 4000 || halted.RowsTotal > 6000 {
		t.Errorf("5000 rows were estimated as %d", halted.RowsTotal)
	}
	if got := e.value("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"); got != "0" {
		t.Errorf("a suspended copy holds %s snapshots", got)
	}
	e.open()
	counted := &countingHandle{Handle: e.newest("t").rows}
	e.reader.(*reader).outputs[0].Rows = counted
	if e.flush(); e.copyOf("t") != halted {
		t.Errorf("progress went from %+v to %+v while suspended", halted, e.copyOf("t"))
	}
	e.pace.Store(&connector.Pace{})
	e.catchUp()
	if want := 5000 - int(halted.RowsDone); counted.puts != want || counted.gets != 0 {
		t.Errorf("the rest took %d puts and %d gets, want %d and none", counted.puts, counted.gets, want)
	}
	if got, want := e.copyOf("t"), (connector.Copy{RowsDone: 5000, RowsTotal: 5000, Complete: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestChangesInTheMiddleOfACopy(t *testing.T) {
	for name, statements := range map[string][]string{
		"TOAST of rows not yet copied": {"UPDATE t SET n = 1 WHERE id >= 4000 AND body IS NOT NULL",
			"UPDATE t SET id = -id WHERE id >= 4500 AND body IS NOT NULL", "DELETE FROM t WHERE id = -5000"},
		"rewrite":  {"DELETE FROM t WHERE id < 400", "VACUUM FULL t"},
		"truncate": {"TRUNCATE t; INSERT INTO t VALUES (1)"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t, numbersTable)
			e.halt()
			e.exec(statements...)
			e.flush()
			e.pace.Store(&connector.Pace{})
			e.open()
			e.catchUp()
		})
	}
}

// The reader is kept from landing a task that has been read, until the stream has applied later changes.
func TestRowsReadBeforeAChangeDoNotUndoIt(t *testing.T) {
	e := newEngine(t, docsTable)
	e.pace.Store(&connector.Pace{Suspended: true})
	e.open()
	e.until("the table is measured", func() bool { return e.copyOf("docs").RowsTotal > 0 })
	r := e.reader.(*reader)
	e.pace.Store(&connector.Pace{})
	e.check(r.copier.advance())
	held := r.copier.tasks[0]
	<-held.done
	horizon := held.horizon
	held.horizon = math.MaxUint64
	e.exec("DELETE FROM docs WHERE id = 1", "UPDATE docs SET body = 'short' WHERE id = 2", "UPDATE docs SET id = 9 WHERE id = 3",
		"UPDATE docs SET hits = 1 WHERE id = 4", "UPDATE docs SET hits = 2 WHERE id = 4")
	e.flush()
	held.horizon = horizon
	e.pace.Store(&connector.Pace{Suspended: true})
	e.step()
	if got := e.newest("docs").rows.Len(); got != 3 || e.complete() {
		t.Errorf("got %d rows and %+v, want 2, 4 and 5, and a gap for 9", got, e.copyOf("docs"))
	}
	e.pace.Store(&connector.Pace{})
	e.catchUp()
}

func TestWideRowsAreReadInSmallerRanges(t *testing.T) {
	e := newEngine(t, `CREATE TABLE t (id int PRIMARY KEY, body text);
		INSERT INTO t SELECT g, CASE WHEN g BETWEEN 300 AND 320 THEN repeat('x', 200000) END FROM generate_series(1, 1000) g`)
	e.tuning.rangeBytes, e.tuning.rangeLimit = 32<<10, 64<<10
	e.catchUp()
}

func TestTransactionOpenAcrossACopy(t *testing.T) {
	e := newEngine(t, docsTable+"CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL")
	e.catchUp()
	open := e.session()
	open("BEGIN; INSERT INTO bag VALUES (1); UPDATE docs SET id = 9 WHERE id = 1")
	e.backfill("docs", "bag")
	e.catchUp()
	open("COMMIT")
	e.catchUp()
}

func TestCopyWaitsForWritersFromBeforePublication(t *testing.T) {
	e := newEngine(t, docsTable+"CREATE TABLE late (id int PRIMARY KEY)")
	e.config.Tables = []connector.TableSelector{{Name: "docs"}}
	e.catchUp()
	open := e.session()
	open("BEGIN; INSERT INTO late VALUES (1)")
	e.config.Tables = append(e.config.Tables, connector.TableSelector{Name: "late"})
	for range 2 {
		e.open()
		e.awaitObstacle(earlyWriters)
	}
	open("COMMIT")
	e.catchUp()
	e.exec("INSERT INTO late VALUES (2)")
	e.catchUp()
}

func (e *engine) awaitObstacle(want mirror.Obstacle) {
	e.t.Helper()
	e.until("the copies wait for "+string(want), func() bool {
		waiting := e.reader.(*reader).copier.outputs
		if e.complete() {
			e.t.Fatalf("the copy did not wait for %s", want)
		}
		return !slices.ContainsFunc(waiting, func(o *output) bool { return o.copy.obstacle != want })
	})
}

func TestCopyWaitsForALockWhileTheStreamGoesOn(t *testing.T) {
	e := newEngine(t, docsTable+"CREATE TABLE other (id int PRIMARY KEY)")
	e.catchUp()
	open := e.session()
	open("BEGIN; LOCK TABLE docs")
	e.backfill("docs")
	e.awaitObstacle(lockedTable)
	e.exec("INSERT INTO other VALUES (1)")
	e.flush()
	e.expectEqual(e.newest("other"), "other")
	open("COMMIT")
	e.catchUp()
}

func TestCommitDecodedBeforeItIsVisible(t *testing.T) {
	server := pgtest.Start(t, "synchronous_standby_names = 'absent'", "synchronous_commit = local")
	e := engineAt(t, server.URL, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL")
	e.catchUp()
	committed := make(chan error, 1)
	go func() {
		_, err := pgtest.Query(t.Context(), e.url, "SET synchronous_commit = on; INSERT INTO t VALUES (1); INSERT INTO bag VALUES (1)")
		committed <- err
	}()
	e.until("the commit is decoded", func() bool { return e.newest("t").committedRows.Len() == 1 })
	if got := e.value("SELECT count(*) FROM t"); got != "0" {
		t.Fatal("the commit is visible already")
	}
	e.backfill("t", "bag")
	e.awaitObstacle(invisibleCommit)
	e.exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	e.check(<-committed)
	e.catchUp()
}

func TestOpenNamesTheSessionsInItsWay(t *testing.T) {
	e := newEngine(t, docsTable)
	e.tuning.lockTimeout = 100 * time.Millisecond
	open := e.session()
	open("BEGIN; LOCK TABLE docs")
	expectProblem(t, e.tryOpen(), "TableLocked", "public.docs")
	open("COMMIT; BEGIN; DELETE FROM docs WHERE id = 1")
	expectProblem(t, e.tryOpen(), "OpenTransaction", "pg_stat_activity")
	open("COMMIT")
	e.tuning = defaultTuning
	e.catchUp()
}

func TestLongSuspendedBagGivesUpItsSnapshot(t *testing.T) {
	e := newEngine(t, "CREATE TABLE t AS SELECT g % 1000 AS n FROM generate_series(1, 10000) g; ALTER TABLE t REPLICA IDENTITY FULL")
	e.pace.Store(&connector.Pace{RowsPerSecond: 100})
	e.open()
	e.until("some rows are copied", func() bool { return e.copyOf("t").RowsDone > 0 })
	e.pace.Store(&connector.Pace{Suspended: true})
	e.exec("DELETE FROM t WHERE n = 999")
	e.flush()
	pacer := &e.reader.(*reader).outputs[0].copy.pacer
	pacer.Update(connector.Pace{}, time.Time{})
	pacer.Update(connector.Pace{Suspended: true}, time.Time{})
	e.until("the snapshot is gone", func() bool {
		return e.value("SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass") == "0"
	})
	e.pace.Store(&connector.Pace{})
	e.catchUp()
}

func TestEmptiedTableIsCompleteOnlyOnceTheStreamSaysSo(t *testing.T) {
	e := newEngine(t, numbersTable)
	e.halt()
	e.close()
	e.exec("UPDATE t SET n = -1 WHERE id = 4900", "TRUNCATE t")
	e.pace.Store(&connector.Pace{})
	e.open()
	// The copy gets as far as it can while the stream stays where it was.
	copier := e.reader.(*reader).copier
	for range 3 {
		e.check(copier.advance())
		for _, running := range copier.tasks {
			<-running.done
		}
	}
	if e.commit(); e.complete() {
		t.Fatalf("complete with %d of 5000 rows, before the stream has shown the TRUNCATE", e.newest("t").rows.Len())
	}
	e.catchUp()
}

func TestLaggingStreamDoesNotRestartRanges(t *testing.T) {
	e := newEngine(t, `CREATE TABLE t (id text PRIMARY KEY, n int);
		INSERT INTO t SELECT g || repeat('k', 1000), 0 FROM generate_series(1, 500) g`)
	e.pace.Store(&connector.Pace{Suspended: true})
	e.open()
	e.until("the table is measured", func() bool { return e.copyOf("t").RowsTotal > 0 })
	e.exec(strings.Repeat("UPDATE t SET n = n + 1;", 1+mostTouchBytes/(500*1000)))
	copier := e.reader.(*reader).copier
	e.pace.Store(&connector.Pace{})
	e.check(copier.advance())
	first := copier.tasks[0]
	<-first.done
	if e.catchUp(); first.dropped {
		t.Error("a range was dropped for changes that its snapshot had seen")
	}
}
