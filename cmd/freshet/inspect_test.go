package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"freshet.dev/freshet/runtime/overview"
)

// startRun serves a folder at an address until the test ends, or stop is called.
func startRun(t *testing.T, folder, address string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		status, _, errs := freshet(ctx, "run", "-f", folder, "--data", filepath.Join(folder, "data"), "--listen", address,
			"--http", "127.0.0.1:0", "--checkpoint-interval", "100ms")
		if status != 0 {
			t.Error(errs)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// awaitMatch repeats a command until what it prints matches.
func awaitMatch(t *testing.T, pattern string, args ...string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, out, errs := freshet(t.Context(), args...)
		if regexp.MustCompile(pattern).MatchString(out + errs) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%q does not print %s, but:\n%s%s", args, pattern, out, errs)
		}
	}
}

// expectLiveRows needs the first row of a statement that never ends, in each format.
func expectLiveRows(t *testing.T, query string) {
	for format, want := range map[string]string{"table": "    1 | 200", "csv": "1,200", "json": `{"diff": 1, "sum": 200}`} {
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
		printed, out := io.Pipe()
		go func() {
			execute(ctx, []string{"sql", "-o", format, "-c", query}, nil, out, io.Discard)
			_ = out.Close()
		}()
		seen := false
		for lines := bufio.NewScanner(printed); lines.Scan(); {
			if lines.Text() == want && ctx.Err() == nil {
				seen = true
				interrupt()
			}
		}
		if interrupt(); !seen {
			t.Errorf("-o %s does not print %q while the subscription lasts", format, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, broken := io.Pipe()
	_ = broken.Close()
	var errs strings.Builder
	if status := execute(ctx, []string{"sql", "-c", query}, nil, broken, &errs); status != 1 || ctx.Err() != nil || !strings.Contains(errs.String(), "closed pipe") {
		t.Errorf("a subscription that cannot print ends with %d, and says %q", status, &errs)
	}
}

func TestStatusAndExplainShowARunningInstallation(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several checkpoints")
	}
	rows := "city,amount\n"
	for i := range 300 {
		rows += fmt.Sprintf("c%d,%d\n", i%7, i)
	}
	folder, address := folderOf(t, map[string]string{
		"m.yaml": sales + resourceOf("StreamingJob", "by-city", `{sql: "SELECT city, count(DISTINCT amount) AS n FROM sales WHERE amount < 200 GROUP BY 1",`+
			" workers: {replicas: 2}, sinks: [{name: out, discard: {}}]}") +
			resourceOf("StreamingJob", "slow", "{sql: SELECT amount FROM sales, backfill: {rowsPerSecond: 1}}") +
			resourceOf("StreamingJob", "waiting", "sql: SELECT * FROM nothing"),
		"total.yaml":  resourceOf("StreamingJob", "total", "sql: SELECT sum(n) FROM by_city"),
		"sales/a.csv": rows,
	}), freeAddress(t)
	t.Setenv(passwordVariable, "sesame")
	t.Setenv(urlVariable, urlOf(address))
	stop := startRun(t, folder, address)

	awaitMatch(t, `(?s)sales +files source +Running.*├─ by-city +job +Running[^\n]* 2\n│  ├─ out +discard sink +Running.*│  └─ total +job +Running`+
		`.*Backfill slow-1 \[[█░]{20}\] \d+%.*waiting: waiting for its input`, "status")
	awaitMatch(t, `(?s)Materialize by_city by city .*Aggregate count\(DISTINCT amount\) by city +200 +\d+ +\S+ +[\d.]+ KiB.*`+
		`Filter amount < 200 +300 +200 .*Scan sales \(city, amount\) +300 +300 .*marks the bottleneck`, "explain", "streamingjob/by_city")
	awaitMatch(t, `"rows_in": 300,\s+"rows_out": 200`, "explain", "by-city", "-o", "json")
	awaitMatch(t, "^input,job\nsales,by-city\n", "sql", "-o", "csv", "-c", "SELECT * FROM freshet.graph WHERE job = 'by-city'")
	awaitMatch(t, "^count\n1\n$", "sql", "-o", "csv", "-c", "SELECT count(*) FROM freshet.operators WHERE job = 'by-city' AND bottleneck")
	awaitMatch(t, "^column,type\nsum,numeric\n$", "sql", "--url", address, "-o", "csv", "-c", `\d total`)
	expectLiveRows(t, "SELECT diff, sum FROM freshet.subscribe('total')")
	expectLiveRows(t, "WITH c AS (SELECT * FROM (SELECT * FROM freshet.subscribe('total')) s) SELECT diff, sum FROM c")
	awaitMatch(t, "^by-city\nslow\ntotal\nwaiting\n", "__complete", "explain", "")
	for name, want := range map[string]string{"sales": "is a Source", "waiting": "since it is Pending", "nope": "Jobs: by-city, slow"} {
		if status, _, errs := freshet(t.Context(), "explain", name); status != 1 || !strings.Contains(errs, want) {
			t.Errorf("explain %s: exit %d\n%s", name, status, errs)
		}
	}

	// A watch outlasts a restart, after which a job's manifest is gone.
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	frames, out := io.Pipe()
	ended := make(chan int, 1)
	go func() {
		ended <- execute(ctx, []string{"status", "--watch", "-o", "json"}, nil, out, io.Discard)
		_ = out.Close()
	}()
	var unowned bool
	for lines, restarted := bufio.NewScanner(frames), false; lines.Scan(); restarted = true {
		var all overview.Overview
		if err := json.Unmarshal(lines.Bytes(), &all); err != nil {
			t.Fatal(err)
		}
		if total := all.Object("total"); total != nil && total.Unowned && total.StateBytes > 0 {
			unowned = true
			interrupt()
		} else if !restarted {
			if stop(); os.Remove(filepath.Join(folder, "total.yaml")) != nil {
				t.Fatal("cannot remove the manifest")
			}
			startRun(t, folder, address)
		}
	}
	if status := <-ended; status != 0 || !unowned {
		t.Errorf("the watch ends with %d; it has seen the state without an owner: %v", status, unowned)
	}
	t.Setenv(passwordVariable, "wrong")
	awaitMatch(t, "set the right password in "+passwordVariable, "status")
}

func TestCommandsExplainThemselves(t *testing.T) {
	empty := t.TempDir()
	wrong := folderOf(t, map[string]string{"m.yaml": resourceOf("StreamingJob", "j", "sqll: SELECT 1")})
	for _, c := range []struct {
		program string
		args    []string
		status  int
		want    string
	}{
		{"freshet", []string{"--version"}, 0, `^freshet \S+\n$`},
		{"freshet", []string{"completion", "zsh"}, 0, "#compdef freshet"},
		{"freshet", []string{"check", "-o", "json", "-f", quickstart}, 0, `"ok": true,\s+"problems": \[\]`},
		{"freshet", []string{"check", "-o", "json", "-f", wrong}, 1, `m.yaml",\s+"line": 5,\s+"column": 3,\s+"message": "unknown field`},
		{"freshet", []string{"check", "-f", empty}, 1, "there is no Source"},
		{"freshet", []string{"run", "--once", "-f", empty}, 1, "there is no Source"},
		{"freshet", []string{"check", empty}, 1, "write -f before"},
		{"freshet", []string{"completion", "tcsh"}, 1, "^name a shell"},
		{"freshet", []string{"sql", "SELECT 1"}, 1, "write -c before"},
		{"freshet", []string{"status", "-o", "yaml"}, 1, "use text or json"},
		{"freshet", []string{"status", "--url", urlOf(freeAddress(t))}, 1, "nothing listens at 127.0.0.1"},
		{"freshet", []string{"sql", "--url", "postgres://u:hunter2@[", "-c", "SELECT 1"}, 1, `^--url or FRESHET_URL is not a PostgreSQL URL, such as \S+\n$`},
		{pluginName, []string{"status", "--help"}, 0, "kubectl freshet status"},
		{pluginName, []string{"status", "--kubeconfig", filepath.Join(empty, "none")}, 1, "reading the kubeconfig"},
		{"freshet", []string{"__complete", "run", "-f", quickstart, "--print", ""}, 0, "^revenue-by-country\n"},
		{completerName, []string{"st"}, 0, "^status\t"},
	} {
		var out strings.Builder
		if status := executeAs(t.Context(), c.program, c.args, nil, &out, &out); status != c.status || !regexp.MustCompile(c.want).MatchString(out.String()) {
			t.Errorf("%s %q: exit %d\n%s", c.program, c.args, status, &out)
		}
	}
}
