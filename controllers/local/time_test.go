package local_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"freshet.dev/freshet/internal/localtest"
	"freshet.dev/freshet/internal/pgtest"
)

const (
	onClose   = "emit: OnWindowClose"
	perMinute = "SELECT window_start::time AS minute, count(*) FROM tumble(clicks, at, interval '1 minute') GROUP BY window_start"
)

// clickLog is a folder of JSON files, the Source clicks.
type clickLog struct {
	t      *testing.T
	folder string
}

func newClickLog(t *testing.T) clickLog { return clickLog{t, t.TempDir()} }

func (l clickLog) source(watermark string, fields ...string) localtest.Manifest {
	return localtest.Resource("Source", "clicks", append(fields, fmt.Sprintf("files: {url: %q}", l.folder),
		`columns: "id int, who int, at timestamp"`, "watermark: {column: at, "+watermark+"}")...)
}

func (l clickLog) write(file, text string) {
	l.t.Helper()
	out, err := os.OpenFile(filepath.Join(l.folder, file), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = out.WriteString(text)
	}
	if err == nil {
		err = out.Close()
	}
	if err != nil {
		l.t.Fatal(err)
	}
}

func stamp(seconds int) string {
	return time.Date(2025, 6, 1, 0, 0, seconds, 0, time.UTC).Format(time.DateTime)
}

func click(id, who, seconds int) string {
	return fmt.Sprintf(`{"id": %d, "who": %d, "at": %q}`+"\n", id, who, stamp(seconds))
}

// add appends a click at each of so many seconds after midnight.
func (l clickLog) add(file string, seconds ...int) {
	l.t.Helper()
	var text string
	for _, s := range seconds {
		text += click(s, 1, s)
	}
	l.write(file, text)
}

func expectFlushed(t *testing.T, f *localtest.Freshet, view, want string) {
	t.Helper()
	f.AwaitStatus("jobs", view, "Running")
	if got := f.Text("SELECT freshet.flush(); SELECT * FROM " + view + " ORDER BY 1"); got != want {
		t.Fatalf("%s has %q, want %q", view, got, want)
	}
}

func TestLateRowsAreRecordedAndWatermarksNeverGoBack(t *testing.T) {
	log := newClickLog(t)
	log.add("a.json", 10, 64, 20)
	f := localtest.Start(t, log.source("delay: 5s, idleAfter: 1h"), job("closed", perMinute, onClose), job("plain", "SELECT count(*) FROM clicks"))
	expectFlushed(t, f, "closed", "")
	log.add("a.json", 59, 65)
	expectFlushed(t, f, "closed", "00:00:00|3")
	expectFlushed(t, f, "plain", "5")

	// Neither a crash, a longer delay nor a new file that starts earlier opens the window again.
	f.Crash()
	f.Apply(log.source("delay: 1h, idleAfter: 1h"))
	log.add("b.json", 30, 60)
	expectFlushed(t, f, "closed", "00:00:00|3")
	expectFlushed(t, f, "plain", "6")
	f.Await("SELECT watermark FROM freshet.jobs WHERE name = 'closed'", "2025-06-01 00:01:00+00")
	const want = "closed|b.json|late row: clicks.at is 2025-06-01 00:00:30, behind the watermark 2025-06-01 00:01:00|(2025-06-01 00:00:30)"
	if got := f.Text("SELECT relation, position, reason, record FROM freshet.errors WHERE relation = 'closed'"); got != want {
		t.Fatalf("the errors are %q", got)
	}
}

func TestTheSlowestFileCountsUntilItIsIdle(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a file to be idle")
	}
	log := newClickLog(t)
	log.add("busy.json", 10, 200)
	log.add("quiet.json", 20, 70)
	f := localtest.Start(t, log.source("idleAfter: 1h"), job("closed", perMinute, onClose, "workers: {replicas: 2}"))
	expectFlushed(t, f, "closed", "00:00:00|2")
	f.Crash()
	log.add("busy.json", 300)
	expectFlushed(t, f, "closed", "00:00:00|2")

	// A source that is down confirms nothing.
	f.Apply(log.source("idleAfter: 1h", "suspend: true"))
	f.AwaitStatus("sources", "clicks", "Suspended")
	f.Apply(log.source("idleAfter: 300ms", "suspend: true"))
	log.add("quiet.json", 80)
	suspendedAt := f.Version().Tick
	f.Eventually("the job goes on for longer than idleAfter", func() bool {
		return f.Version().Committed(servingFlow(f, "closed").ID) > suspendedAt+1000
	})
	if got := f.Text("SELECT count(*) FROM closed"); got != "1" {
		t.Fatalf("%s windows have closed while the source was down", got)
	}
	f.Apply(log.source("idleAfter: 300ms"))
	f.Await("SELECT * FROM closed ORDER BY 1", "00:00:00|2,00:01:00|2,00:03:00|1")
}

func TestABacklogThatIsReadSlowlyLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a throttled backfill")
	}
	log := newClickLog(t)
	log.add("ahead.json", 1000)
	for s := range 600 {
		log.add("backlog.json", s)
	}
	f := localtest.Start(t, log.source("idleAfter: 100ms"), job("closed", perMinute, onClose, "backfill: {rowsPerSecond: 200}"))
	f.Eventually("the watermark moves during the backfill", func() bool {
		picture := f.Installation.Picture.Get()
		if picture == nil || picture.State.Version.Objects["closed"] == nil || picture.State.Version.Objects["closed"].Serving == 0 {
			return false
		}
		v := picture.State.Version
		flow := v.Flows[v.Objects["closed"].Serving]
		return v.ClocksOf(flow)[0].Watermark > 0 && !v.OutputsOf(flow.ID)[0].Complete()
	})
	f.Crash()
	f.Await("SELECT count(*), sum(count), (SELECT count(*) FROM freshet.errors) FROM closed", "10|600|0")
}

func TestWindowsCloseBetweenCheckpointsOfABackfill(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a throttled backfill")
	}
	log := newClickLog(t)
	var texts [4]strings.Builder
	for s := range 60_000 {
		texts[s%4].WriteString(click(s, s/30, s))
	}
	for i := range texts {
		log.write(fmt.Sprintf("part-%d.json", i), texts[i].String())
	}
	const slow, spread = "backfill: {rowsPerSecond: 20000}", "workers: {replicas: 2}"
	f := localtest.Start(t, log.source("idleAfter: 100ms"),
		job("slides", "SELECT window_end, count(*) FROM hop(clicks, at, '1 minute', '3 minutes') GROUP BY 1", onClose, slow, spread),
		job("visits", "SELECT who, window_end, count(*) FROM session(clicks, at, '2 seconds', who) GROUP BY 1, 2", onClose, slow, spread),
		job("pairs", "SELECT count(*) FROM clicks a JOIN clicks b ON a.who = b.who AND b.at BETWEEN a.at AND a.at + interval '1 second'", slow, spread))
	f.Eventually("the backfill is under way", func() bool {
		return f.Text("SELECT count(*) FROM freshet.backfills WHERE rows_done > 0 AND name LIKE 'slides%'") == "1"
	})
	f.Crash()
	f.Await("SELECT count(*), sum(count) FROM slides", "999|179640")
	f.Await("SELECT count(*), min(count), max(count) FROM visits", "1999|30|30")
	f.Await("SELECT count, (SELECT count(*) FROM freshet.errors) FROM pairs", "118000|0")
}

func TestWatermarksPassFromJobToJob(t *testing.T) {
	const (
		fine   = "SELECT window_start AS at, count(*) AS n FROM tumble(clicks, at, interval '10 seconds') GROUP BY 1"
		coarse = "SELECT window_start::time AS minute, sum(n) FROM tumble(fine, at, interval '1 minute') GROUP BY window_start"
	)
	log := newClickLog(t)
	log.add("a.json", 1, 2, 30, 61)
	f := localtest.Start(t, log.source("idleAfter: 1h"), job("fine", fine), job("coarse", coarse, onClose))
	expectFlushed(t, f, "coarse", "00:00:00|3")
	log.add("a.json", 62, 125)
	expectFlushed(t, f, "coarse", "00:00:00|3,00:01:00|2")

	f.Apply(job("fine", "SELECT max(at) AS at, count(*) AS n FROM clicks GROUP BY who"))
	f.AwaitStatus("jobs", "fine", "Running", `job coarse needs the watermark on "at" of fine`)
	f.Apply(job("fine", fine, onClose))
	f.Await("SELECT revision, phase FROM freshet.jobs WHERE name = 'fine'", "2|Running")
	log.add("a.json", 190)
	expectFlushed(t, f, "coarse", "00:00:00|3,00:01:00|2,00:02:00|1")
}

func TestARebuildOpensNoClosedWindow(t *testing.T) {
	log := newClickLog(t)
	log.add("monday.json", 1)
	log.add("tuesday.json", 61, 121)
	f := localtest.Start(t, log.source("idleAfter: 200ms"), job("closed", perMinute, onClose))
	f.Await("SELECT count(*) FROM closed", "2")
	f.Apply(log.source("idleAfter: 1h"), backfill("again", "StreamingJob", "closed"))
	f.AwaitStatus("backfills", "again", "Succeeded")
	expectFlushed(t, f, "closed", "00:00:00|1,00:01:00|1")
}

func TestARebuildUndoesATimeFarInTheFuture(t *testing.T) {
	log := newClickLog(t)
	log.add("good.json", 1)
	log.add("bad.json", 80000)
	f := localtest.Start(t, log.source("idleAfter: 200ms"), job("closed", perMinute, onClose))
	f.Await("SELECT count(*) FROM closed", "1")
	log.add("good.json", 2, 61)
	expectFlushed(t, f, "closed", "00:00:00|1")
	if err := os.Remove(filepath.Join(log.folder, "bad.json")); err != nil {
		t.Fatal(err)
	}
	f.Apply(backfill("again", "StreamingJob", "closed", "missingHistory: Accept"))
	f.AwaitStatus("backfills", "again", "Succeeded")
	log.add("good.json", 62, 121)
	f.Await("SELECT * FROM closed ORDER BY 1", "00:00:00|2,00:01:00|2")
}

func TestAWatermarkThatCannotBeKeptIsRefused(t *testing.T) {
	log := newClickLog(t)
	source := func(column string) localtest.Manifest {
		return localtest.Resource("Source", "clicks", fmt.Sprintf("files: {url: %q}", log.folder),
			`columns: "id int, at timestamp, seen timestamptz"`, "watermark: {column: "+column+"}")
	}
	f := localtest.Start(t, source("id"), job("closed", perMinute, onClose))
	f.AwaitStatus("sources", "clicks", "Failed", `"id" is of type integer`)
	f.Apply(source("when"))
	f.AwaitStatus("sources", "clicks", "Failed", `"when" is not one of the columns`)
	f.Apply(source("at"))
	f.AwaitStatus("jobs", "closed", "Running")
	f.Apply(source("seen"))
	f.AwaitStatus("sources", "clicks", "Running", "cannot leave its column while jobs read the source: closed")
}

func TestRowsAgeOutOfAFilterOnNow(t *testing.T) {
	const query = "SELECT kind, count(*) FROM visits WHERE at > now() - interval '1 hour' AND at <= now() GROUP BY kind"
	pg := pgtest.Start(t)
	pg.Exec(t, `CREATE TABLE visits (id int PRIMARY KEY, kind text, at timestamptz);
		INSERT INTO visits VALUES (1, 'stays', now() - interval '1 minute'), (2, 'old', now() - interval '2 hours')`)
	f := localtest.Start(t, localtest.Source(pg.URL), job("recent", query))
	f.ExpectEqual(pg, "recent", query)
	pg.Exec(t, "INSERT INTO visits VALUES (3, 'leaves', now() - interval '3597 seconds'), (4, 'comes', now() + interval '4 seconds')")
	f.Rows("SELECT freshet.flush()")
	f.Crash()
	f.Await("SELECT * FROM recent ORDER BY 1", "comes|1,stays|1")
	pg.Exec(t, "DELETE FROM visits WHERE id IN (1, 2, 3)")
	f.ExpectEqual(pg, "recent", query)
}

func TestLookupSeesTheTableAsItThenIs(t *testing.T) {
	pg, log := shop(t, 3000), newClickLog(t)
	log.write("a.json", click(1, 2999, 1)+click(2, 3001, 2))
	const query = "SELECT c.id, i.amount FROM clicks c LEFT JOIN lookup(items) i ON i.id = c.who"
	f := localtest.Start(t, localtest.Source(pg.URL), log.source("delay: 0s"), job("priced", query, "backfill: {rowsPerSecond: 3000}"))
	expectFlushed(t, f, "priced", "1|2999,2|NULL")
	pg.Exec(t, "UPDATE items SET amount = 0; INSERT INTO items VALUES (3001, 1, 7)")
	f.Rows("SELECT freshet.flush()")
	f.Crash()
	log.write("a.json", click(3, 2999, 3)+click(4, 3001, 4))
	expectFlushed(t, f, "priced", "1|2999,2|NULL,3|0,4|7")
}

func TestWindowsEqualPostgresThroughCrashesAndRescaling(t *testing.T) {
	queries := map[string][2]string{
		"hopping": {
			"SELECT window_end, who, max(id), count(*) FROM hop(clicks, at, '20 seconds', '1 minute') GROUP BY 1, 2",
			`SELECT date_bin('20 seconds', at, '2000-01-01') + n * interval '20 seconds', who, max(id), count(*)
			 FROM clicks, generate_series(1, 3) n GROUP BY 1, 2`,
		},
		"visits": {
			"SELECT who, window_start, window_end, count(*) FROM session(clicks, at, '6 seconds', who) GROUP BY 1, 2, 3",
			`SELECT who, min(at), max(at) + interval '6 seconds', count(*) FROM (
			   SELECT *, count(*) FILTER (WHERE fresh) OVER (PARTITION BY who ORDER BY at) AS visit FROM (
			     SELECT *, at - lag(at) OVER (PARTITION BY who ORDER BY at) > interval '6 seconds' AS fresh FROM clicks) a) b
			 GROUP BY who, visit`,
		},
		"pairs": {1: `SELECT a.id, b.id AS next FROM clicks a LEFT JOIN clicks b
			ON b.who = a.who AND b.at > a.at AND b.at <= a.at + interval '4 seconds'`},
	}
	pg, log, random := pgtest.Start(t), newClickLog(t), rand.New(rand.NewPCG(7, 4))
	pg.Exec(t, "CREATE TABLE clicks (id int, who int, at timestamp)")
	id := 0
	arrive := func(clicks int) {
		var rows []string
		var files [3]string
		for range clicks {
			id++
			who, seconds := random.IntN(5), id-random.IntN(5)
			files[id%3] += click(id, who, seconds)
			rows = append(rows, fmt.Sprintf("(%d, %d, '%s')", id, who, stamp(seconds)))
		}
		pg.Exec(t, "INSERT INTO clicks VALUES "+strings.Join(rows, ", "))
		for i, text := range files {
			log.write(fmt.Sprintf("%d.json", i), text)
		}
	}
	f := localtest.New(t)
	apply := func(replicas int) {
		var manifests []localtest.Manifest
		for name, pair := range queries {
			workers, query := fmt.Sprintf("workers: {replicas: %d}", replicas), pair[0]
			if query == "" {
				query = pair[1]
			}
			manifests = append(manifests, job(name, query, workers), job(name+"-closed", query, workers, onClose))
		}
		f.Apply(manifests...)
	}
	arrive(600)
	f.Apply(log.source("delay: 5s, idleAfter: 1h"))
	apply(1)
	f.Start()
	for _, disturb := range []func(){f.Crash, func() { apply(2) }, f.Crash, func() { apply(1) }} {
		arrive(150)
		disturb()
		arrive(150)
		for name, pair := range queries {
			f.ExpectEqual(pg, name, pair[1])
		}
	}
	for i := range 3 {
		log.write(fmt.Sprintf("%d.json", i), click(0, 9, 80000))
	}
	for name, pair := range queries {
		f.ExpectEqual(pg, name+"-closed", pair[1])
	}
	if got := f.Text("SELECT reason FROM freshet.errors"); got != "" {
		t.Errorf("there are errors: %s", got)
	}
}
