//go:build e2e

package upgrade_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"freshet.dev/freshet/internal/localtest"
)

var archiveName = flag.String("archive", "", "the `name` of the archive to add to testdata")

// here is the working directory, so that the stored paths hold wherever an archive is unpacked.
const here = "/proc/self/cwd/"

var sources = map[string]string{
	"orders":    "columns: 'id int, who int, total numeric, note text, weight float8, tags text[]', envelope: Debezium, key: [id]",
	"people":    "columns: 'id int, country text', envelope: Upsert, key: [id]",
	"clicks":    "columns: 'who int, page text, at timestamptz', watermark: {column: at, delay: 2s}",
	"pages":     "columns: 'page text, title text', envelope: Upsert, key: [page]",
	"purchases": "columns: 'who int, at timestamptz', watermark: {column: at}",
}

// jobs differ in the state that they keep. A value is the SQL and further fields.
var jobs = map[string][2]string{
	"sums":      {"SELECT who, count(*) n, sum(total), avg(weight), stddev(total), bool_or(note > 'n5') FROM orders GROUP BY who", "history: 1h"},
	"extremes":  {"SELECT who, min(total), max(note), count(DISTINCT note) FROM orders GROUP BY who"},
	"collected": {"SELECT who, string_agg(note, ',' ORDER BY id), percentile_disc(0.5) WITHIN GROUP (ORDER BY total) FROM orders GROUP BY who"},
	"joined":    {"SELECT o.id, o.tags, p.country FROM orders o JOIN people p ON p.id = o.who", "indexes: [{columns: [country]}]"},
	"padded":    {"SELECT o.note, p.country FROM orders o FULL JOIN people p ON p.id = o.who AND o.total > 20"},
	"lonely":    {"SELECT id FROM people p WHERE NOT EXISTS (SELECT FROM orders WHERE who = p.id)"},
	"best":      {"SELECT id, total FROM orders ORDER BY total DESC, id LIMIT 5"},
	"running":   {"SELECT id, sum(total) OVER w, lag(note) OVER w FROM orders WINDOW w AS (PARTITION BY who ORDER BY id)"},
	"failing":   {"SELECT id, 100 / (id % 9) AS part FROM orders"},
	"past":      {"SELECT page, count(*) FROM clicks WHERE at < now() - interval '1 day' GROUP BY page"},
	"visitors":  {"SELECT page, count(DISTINCT who), max(at) FROM clicks GROUP BY page"},
	"latest":    {"SELECT who, at FROM (SELECT *, row_number() OVER (PARTITION BY who ORDER BY at DESC) n FROM clicks) c WHERE n <= 2"},
	"closed":    {"SELECT window_start, page, count(*) FROM hop(clicks, at, interval '5 s', interval '15 s') GROUP BY 1, 2", "emit: OnWindowClose"},
	"sessions":  {"SELECT who, window_start, window_end, count(*) FROM session(clicks, at, interval '8 s', who) GROUP BY 1, 2, 3"},
	"visits":    {"SELECT who, window_start, count(*) FROM session(clicks, at, interval '2 s', who) GROUP BY 1, 2", "emit: OnWindowClose"},
	"maybe":     {"SELECT c.at, p.who FROM clicks c LEFT JOIN purchases p ON p.who = c.who AND p.at BETWEEN c.at AND c.at + interval '20 s'"},
	"soon":      {"SELECT c.page, p.at FROM clicks c JOIN purchases p ON p.who = c.who AND p.at BETWEEN c.at AND c.at + interval '20 s'"},
	"placed":    {"SELECT c.at, p.country FROM clicks c JOIN people p ON p.id = c.who"},
	"titled":    {"SELECT c.at, p.title FROM clicks c JOIN lookup(pages) p ON p.page = c.page"},
	"copied":    {"SELECT who, page FROM clicks", "sinks: [{name: out, files: {url: " + here + sinkFolder + "}, format: JSON, commitInterval: 1s}]"},
	// It is suspended for a while, so that a changelog is stored for it.
	"behind": {"SELECT n, count(*) FROM sums GROUP BY n", "suspend: SUSPENDED"},
}

func manifests(suspended bool) string {
	const form = "apiVersion: freshet.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n---\n"
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		fmt.Fprintf(&text, form, "Source", name, fmt.Sprintf("files: {url: %s%s}, format: JSON, %s", here, name, sources[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		fmt.Fprintf(&text, form, "StreamingJob", name, fmt.Sprintf("sql: %q, %s", jobs[name][0], jobs[name][1]))
	}
	return strings.ReplaceAll(text.String(), "SUSPENDED", fmt.Sprint(suspended))
}

// feed appends a step's input to the files below a folder. Later steps update and delete the rows of earlier ones.
func feed(t *testing.T, folder string, step int) {
	lines := map[string]string{}
	for n := 40 * step; n < 40*step+40; n++ {
		order := fmt.Sprintf(`{"id": %d, "who": %d, "total": %d.25, "note": "n%d", "weight": %d.5, "tags": ["t%d"]}`, n*7%61, n%11+step, n*13%97, n%8, n, n%3)
		if n%10 == 9 {
			lines["orders"] += `{"op": "d", "before": ` + order + "}\n"
		} else {
			lines["orders"] += `{"op": "u", "after": ` + order + "}\n"
		}
		at := time.Date(2020, 1, 1, 0, 0, n, 0, time.UTC).Format(time.RFC3339)
		lines["clicks"] += fmt.Sprintf(`{"who": %d, "page": "p%d", "at": %q}`+"\n", n*n%7, n%4, at)
		if n%5 == 0 {
			lines["purchases"] += fmt.Sprintf(`{"who": %d, "at": %q}`+"\n", n%7, at)
			lines["people"] += fmt.Sprintf(`{"id": %d, "country": "c%d"}`+"\n", n*3/5%19, n%3)
		}
		if n < 4 {
			lines["pages"] += fmt.Sprintf(`{"page": "p%d", "title": "Page %[1]d"}`+"\n", n)
		}
	}
	for name, text := range lines {
		appendTo(t, filepath.Join(folder, name, "1.json"), text)
	}
}

// settled returns the answers once they have stopped changing.
func settled(t *testing.T, f *localtest.Freshet) (last answers) {
	// A job that had been built again, rather than resumed, would add a Backfill.
	queries := []string{sinkQuery, "SELECT * FROM joined WHERE country = 'c1'", "SELECT count(*) FROM freshet.errors", "SELECT name, phase FROM freshet.backfills"}
	for name := range jobs {
		queries = append(queries, "SELECT * FROM "+name)
	}
	for {
		time.Sleep(2 * time.Second)
		now := answers{}
		for _, query := range queries {
			now[query] = ask(t, f, query)
		}
		if reflect.DeepEqual(now, last) {
			return now
		}
		last = now
	}
}

func TestRecord(t *testing.T) {
	target, err := filepath.Abs(filepath.Join("testdata", *archiveName+".zip"))
	if _, missing := os.Stat(target); err != nil || *archiveName == "" || missing == nil {
		t.Fatal("give -archive a name that testdata does not have")
	}
	t.Chdir(t.TempDir())
	feed(t, ".", 0)
	appendTo(t, manifestsFile, manifests(false))
	for i, folder := range laterFolders {
		feed(t, folder, 2+i)
		appendTo(t, filepath.Join(folder, manifestsFile), manifests(false))
	}
	f := start(t, storedAt)
	f.Await("SELECT count(*) FROM freshet.jobs WHERE phase = 'Running'", fmt.Sprint(len(jobs)))
	check(t, os.WriteFile(manifestsFile, []byte(manifests(true)), 0o600))
	f.Apply(localtest.Documents("all", manifests(true)))
	f.AwaitStatus("jobs", "behind", "Suspended")
	feed(t, ".", 1)
	settled(t, f)
	f.Kill()

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(t, archive.AddFS(os.DirFS(".")))
	f = start(t, openedAt)
	want := []answers{settled(t, f)}
	for _, folder := range laterFolders {
		goOn(t, f, folder)
		want = append(want, settled(t, f))
	}
	for name := range jobs {
		if query := "SELECT * FROM " + name; len(want[0][query]) == 0 || slices.Equal(want[0][query], want[1][query]) {
			t.Fatalf("%s is empty, or the further input does not change it", name)
		}
	}
	file, err := archive.Create(answersFile)
	check(t, err)
	check(t, json.NewEncoder(file).Encode(want))
	check(t, archive.Close())
	check(t, os.WriteFile(target, packed.Bytes(), 0o600))
}
