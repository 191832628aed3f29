package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"freshet.dev/freshet/internal/localtest"
	"freshet.dev/freshet/runtime/bucket/buckettest"
)

func TestThePositionIsAckedOnlyAfterItsCommit(t *testing.T) {
	pg, f := openShop(t, 10, job("totals", byKind))
	f.ExpectEqual(pg, "totals", byKind)

	release := make(chan struct{})
	f.Bucket.SetHook(buckettest.Hold(buckettest.PutIfAbsent, release))
	uploads := f.Bucket.Count(buckettest.Put)
	pg.Exec(t, "INSERT INTO items VALUES (11, 1, 1)")
	inserted := pg.Rows(t, "SELECT pg_current_wal_lsn()")[0][0]
	reached := func(column, view string) bool {
		return pg.Rows(t, fmt.Sprintf("SELECT %s >= '%s' FROM %s", column, inserted, view))[0][0] == "t"
	}
	f.Eventually("the change is sent and uploaded", func() bool {
		return reached("sent_lsn", "pg_stat_replication") && f.Bucket.Count(buckettest.Put) > uploads
	})
	replied := pg.Rows(t, "SELECT now()")[0][0]
	f.Eventually("the source has sent its status since", func() bool {
		return pg.Rows(t, fmt.Sprintf("SELECT reply_time > '%s' FROM pg_stat_replication", replied))[0][0] == "t"
	})
	if reached("confirmed_flush_lsn", "pg_replication_slots") {
		t.Fatal("the slot passed a change that is not committed")
	}
	if got := f.Text("SELECT sum(n) FROM totals"); got != "10" {
		t.Fatalf("a read saw an uncommitted epoch: %s", got)
	}

	close(release)
	f.Eventually("the slot passes the change", func() bool { return reached("confirmed_flush_lsn", "pg_replication_slots") })
	f.ExpectEqual(pg, "totals", byKind)
}

func TestJoinsOverAKeylessTableFollowChangesAcrossWorkers(t *testing.T) {
	pg := shop(t, 500)
	pg.Exec(t, `CREATE TABLE tags (item int, tag char(3)); ALTER TABLE tags REPLICA IDENTITY FULL;
		INSERT INTO tags SELECT g % 100, 'a' || g % 3 FROM generate_series(1, 900) g`)
	const query = `SELECT t.tag, count(*) AS n, min(i.amount) AS least, avg(i.amount) AS mean
		FROM items i LEFT JOIN tags t ON t.item = i.id GROUP BY t.tag`
	f := localtest.Start(t, localtest.Source(pg.URL), job("tagged", query, "workers: {replicas: 3}"))
	f.ExpectEqual(pg, "tagged", query)
	for _, change := range []string{
		"DELETE FROM tags WHERE ctid IN (SELECT ctid FROM tags WHERE tag = 'a0' LIMIT 150)",
		"UPDATE items SET id = id + 1000 WHERE id % 2 = 0",
		"UPDATE tags SET item = item + 1000, tag = NULL WHERE item < 30",
		"TRUNCATE tags",
	} {
		pg.Exec(t, change)
		f.Installation.KillWorker(servingFlow(f, "tagged").Attempt.Workers()[1])
		f.ExpectEqual(pg, "tagged", query)
	}
}

func TestConnectionTroubleNamesItsRemedyAndPasses(t *testing.T) {
	pg := shop(t, 10, "wal_level = replica")
	pg.Exec(t, "CREATE ROLE app LOGIN REPLICATION PASSWORD 'right-one'; ALTER TABLE items OWNER TO app; GRANT CREATE ON DATABASE postgres TO app")
	pg.Authenticate(t, "host all app 127.0.0.1/32 scram-sha-256")
	url := strings.Replace(pg.URL, "postgres@", "app@", 1)
	f := localtest.Start(t, job("totals", byKind), localtest.Resource("Source", "db",
		fmt.Sprintf("postgres: {url: %q, passwordFrom: {secretKeyRef: {name: login, key: password}}, tables: [{name: items}]}", url)))
	says := func(part string) {
		t.Helper()
		f.Eventually("the source says "+part, func() bool { return strings.Contains(f.Text("SELECT message FROM freshet.sources"), part) })
	}
	says("Secret login")
	f.AwaitStatus("jobs", "totals", "Pending", "items")

	f.Apply(localtest.Secret("login", "password", "wrong-one"))
	says("password")
	if message := f.Text("SELECT message FROM freshet.sources"); strings.Contains(message, "wrong-one") {
		t.Fatalf("the status shows a password: %s", message)
	}
	f.Apply(localtest.Secret("login", "password", "right-one"))
	says("wal_level")
	pg.Restart(t, "wal_level = logical")
	f.ExpectEqual(pg, "totals", byKind)

	attempt := servingFlow(f, "db").Attempt.Number
	f.Apply(localtest.Secret("login", "password", "right-one"))
	f.ExpectEqual(pg, "totals", byKind)
	if servingFlow(f, "db").Attempt.Number != attempt {
		t.Fatal("the same Secret restarted the source")
	}
}

func TestASourceThatIsDownHoldsNoJobUp(t *testing.T) {
	pg := shop(t, 10)
	folder := t.TempDir()
	f := localtest.Start(t, localtest.Source(pg.URL), clicks(folder),
		job("clicked", "SELECT count(*) AS n FROM clicks c JOIN items i ON i.id = c.item"))
	f.AwaitStatus("jobs", "clicked", "Running")
	pg.Stop(t)
	f.AwaitStatus("sources", "db", "Recovering")
	writeFile(t, folder, "a.json", `{"item": 1}`+"\n"+`{"item": 11}`+"\n")
	f.Await("SELECT n FROM clicked", "1")
	f.AwaitStatus("jobs", "clicked", "Running", "db is not running")

	pg.Restart(t)
	pg.Exec(t, "INSERT INTO items VALUES (11, 0, 0)")
	f.Await("SELECT n FROM clicked", "2")
}

func TestALostSlotIsMendedByABackfill(t *testing.T) {
	pg, f := openShop(t, 100, job("totals", byKind))
	f.ExpectEqual(pg, "totals", byKind)
	f.Kill()
	f.Eventually("the slot is free", func() bool { return pg.Rows(t, "SELECT active FROM pg_replication_slots")[0][0] == "f" })
	pg.Exec(t, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	pg.Exec(t, "DELETE FROM items WHERE id > 40; CREATE TABLE added (id int PRIMARY KEY)")
	f.Start()
	f.AwaitStatus("sources", "db", "Failed", "Backfill")

	f.Apply(backfill("afresh", "Source", "db"))
	f.AwaitStatus("backfills", "afresh", "Succeeded")
	f.ExpectEqual(pg, "totals", byKind)
}

func TestPruningASourceDropsItsSlotUnlessRetained(t *testing.T) {
	pg := shop(t, 10)
	f := localtest.New(t)
	f.Options.Prune = true
	f.Apply(localtest.Source(pg.URL, "deletionPolicy: Retain"), job("totals", byKind))
	f.Start()
	f.ExpectEqual(pg, "totals", byKind)
	f.Remove("db", "totals")
	f.Await("SELECT count(*) FROM freshet.jobs", "0")
	f.AwaitStatus("sources", "db", "Suspended", "its state is kept")

	f.Apply(localtest.Source(pg.URL), job("totals", byKind))
	f.ExpectEqual(pg, "totals", byKind)
	if got := f.Text("SELECT name FROM freshet.backfills WHERE target = 'db'"); got != "db-1" {
		t.Fatalf("the retained source has the backfills %s", got)
	}
	f.Remove("db")
	f.AwaitStatus("sources", "db", "Suspended", "deletion waits", "totals")
	f.Remove("totals")
	f.Await("SELECT count(*) FROM freshet.sources", "0")
	if left := pg.Rows(t, "SELECT slot_name::text FROM pg_replication_slots UNION SELECT pubname::text FROM pg_publication"); len(left) > 0 {
		t.Fatalf("left upstream: %v", left)
	}
}

func clicks(folder string, fields ...string) localtest.Manifest {
	return localtest.Resource("Source", "clicks", append(fields, fmt.Sprintf("files: {url: %q}", folder), "columns: item int")...)
}

func writeFile(t *testing.T, folder, name, content string) {
	t.Helper()
	draft := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(draft, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(draft, filepath.Join(folder, name)); err != nil {
		t.Fatal(err)
	}
}

func TestADeletedFileStaysInAJobAndIsMissingHistoryToARebuild(t *testing.T) {
	folder := t.TempDir()
	const total = "SELECT count(*) AS n, sum(item) AS total FROM clicks"
	writeFile(t, folder, "a.json", strings.Repeat(`{"item": 1}`+"\n", 5000))
	f := localtest.Start(t, clicks(folder), job("total", total, "workers: {replicas: 2}"))
	f.Await("SELECT * FROM total", "5000|5000")
	writeFile(t, folder, "b.json", `{"item": 7}`+"\n"+`{"item": "seven"}`+"\n")
	f.Await("SELECT * FROM total", "5001|5007")
	f.Await("SELECT relation, position FROM freshet.errors", "clicks|b.json:2")

	if err := os.Remove(filepath.Join(folder, "a.json")); err != nil {
		t.Fatal(err)
	}
	moved := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(folder, moved); err != nil {
		t.Fatal(err)
	}
	f.Apply(clicks(moved))
	f.Crash()
	f.Apply(backfill("again", "StreamingJob", "total"))
	f.AwaitStatus("backfills", "again", "Running", "a.json was deleted", "missingHistory")
	f.Await("SELECT freshet.flush(); SELECT * FROM total", "5001|5007")
	f.Apply(backfill("again", "StreamingJob", "total", "missingHistory: Accept"))
	f.Await("SELECT * FROM total", "1|7")
}

func TestOnErrorStopHaltsBeforeTheRow(t *testing.T) {
	const shares = "SELECT id, 100 / amount AS share FROM items"
	pg, f := openShop(t, 3, job("shares", shares, "onError: Stop"), job("totals", byKind))
	f.ExpectEqual(pg, "shares", shares)
	pg.Exec(t, "INSERT INTO items VALUES (4, 0, 1), (5, 0, 0)")
	f.AwaitStatus("jobs", "shares", "Failed", "division by zero")
	f.ExpectEqual(pg, "totals", byKind)
	f.Await("SELECT count(*) FROM shares", "3")

	f.Apply(job("shares", shares))
	f.ExpectEqual(pg, "shares", shares+" WHERE amount <> 0")
	f.Await("SELECT errors FROM freshet.jobs WHERE name = 'shares'", "1")
	pg.Exec(t, "DELETE FROM items WHERE amount = 0")
	f.Await("SELECT count(*) FROM freshet.errors", "0")
}

func TestAnIdleInstallationWritesNothingAndStillCommits(t *testing.T) {
	if testing.Short() {
		t.Skip("waits through idle checkpoints")
	}
	folder := t.TempDir()
	writeFile(t, folder, "a.json", `{"item": 1}`+"\n")
	f := localtest.Start(t, clicks(folder), job("total", "SELECT count(*) AS n FROM clicks"), job("one", "SELECT 1 AS one"))
	f.Await("SELECT n, one FROM total, one", "1|1")
	f.Eventually("ten checkpoints pass without a write", func() bool {
		writes := f.Bucket.Count(buckettest.PutIfAbsent) + f.Bucket.Count(buckettest.Put)
		until := f.Version().Tick.Time().Add(2 * time.Second)
		f.Eventually("the job commits", func() bool { return f.Version().Committed(servingFlow(f, "total").ID).Time().After(until) })
		return f.Bucket.Count(buckettest.PutIfAbsent)+f.Bucket.Count(buckettest.Put) == writes
	})
}
