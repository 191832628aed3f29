package main

import (
	"strings"
	"testing"
)

// elsewhere has sources that a dry run must not reach: nothing listens on their port.
var elsewhere = resourceOf("Source", "shop", `postgres: {url: "postgres://127.0.0.1:1/shop", tables: [{name: "*"}]}`) +
	resourceOf("Source", "page-views", `{kafka: {brokers: ["127.0.0.1:1"], topic: views}, columns: "who int, at timestamptz",
    watermark: {column: at}}`)

func TestFilesAndATimeStandInForTheWorld(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several checkpoints")
	}
	folder := folderOf(t, map[string]string{
		"m/m.yaml": elsewhere +
			resourceOf("StreamingJob", "recent", `sql: SELECT u.name, count(*) FROM page_views v JOIN lookup(shop.users) u ON u.id = v.who
    WHERE v.at BETWEEN now() - interval '1 hour' AND now() GROUP BY 1`) +
			resourceOf("StreamingJob", "hourly", `{emit: OnWindowClose,
    sql: "SELECT window_start, count(*) FROM tumble(page_views, at, '1 hour') GROUP BY 1"}`) +
			resourceOf("StreamingJob", "types", `sql: SELECT id + 1 AS id, zip, paid * 2 AS paid, since + 1 AS since, NOT gone AS here FROM users`) +
			resourceOf("StreamingJob", "most", `sql: SELECT max(count) FROM hourly`),
		"views.csv":  "who,at\n1,2025-06-01 12:10Z\n2,2025-06-01 11:40Z\n1,2025-06-01 11:20Z\n1,2025-06-01 12:40Z\n",
		"users.csv":  "id;name;zip;paid;since;gone\n1;Ada;01234;1.50;2024-02-28;f\n2;Bo;99999;3;;true\n",
		"users.json": `{"id": 1, "name": "Ada", "zip": "1234", "paid": 1.5, "since": "2024-02-28", "gone": false, "tags": ["a"]}` + "\n",
		"hours.json": `{"count": 7}` + "\n",
	})
	input := func(relation, file string) string { return "--input=" + relation + "=" + folder + "/" + file }
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"--print=recent", "--now=2025-06-01 14:30+02"}, "name,count\nAda,1\nBo,1\n"},
		{[]string{"--print=hourly"}, "window_start,count\n2025-06-01 11:00:00+00,2\n2025-06-01 12:00:00+00,2\n"},
		{[]string{"--print=types"}, "id,zip,paid,since,here\n2,01234,3.00,2024-02-29,t\n3,99999,6,,f\n"},
		{[]string{"--print=types", input("shop.users", "users.json")}, "id,zip,paid,since,here\n2,1234,3.0,2024-02-29,t\n"},
		{
			[]string{"--print=types", input("users(id int, name text, zip int, paid numeric(5,2), since date, gone bool)", "users.json")},
			"id,zip,paid,since,here\n2,1234,3.00,2024-02-29,t\n",
		},
		{[]string{"--print=most", input("hourly", "hours.json")}, "max\n7\n"},
	} {
		args := append([]string{"run", "--once", "-o=csv", "-f", folder + "/m", input("page_views", "views.csv"), input("users", "users.csv")}, c.args...)
		if status, out, errs := freshet(t.Context(), args...); status != 0 || out != c.want {
			t.Errorf("%q: exit %d\n%s%s", c.args, status, out, errs)
		}
	}
}

func TestWrongStandInsAreNamed(t *testing.T) {
	folder := folderOf(t, map[string]string{"m/m.yaml": elsewhere, "list.json": "[1]\n", "ragged.csv": "a,b\n1\n"})
	for want, args := range map[string][]string{
		"--now needs --once":               {"--now=2025-01-01"},
		"--now is for a dry run":           {"--once", "--now=2025-01-01", "--data", t.TempDir()},
		"--input is for a dry run":         {"--once", "--input=a=b", "--data", t.TempDir()},
		`--now "soon" is not a time`:       {"--once", "--now=soon"},
		"write RELATION=FILE":              {"--once", "--input=users"},
		"other.users is no source":         {"--once", "--input=other.users=u.csv"},
		"no such file":                     {"--once", "--input=users=" + folder + "/none.csv"},
		"a line is not a JSON object":      {"--once", "--input=users=" + folder + "/list.json"},
		"line 2: wrong number of fields):": {"--once", "--input=users=" + folder + "/ragged.csv"},
	} {
		if status, _, errs := freshet(t.Context(), append([]string{"run", "-f", folder + "/m"}, args...)...); status != 1 || !strings.Contains(errs, want) {
			t.Errorf("%q: exit %d\n%s", args, status, errs)
		}
	}
}

func TestCheckWarnsOfStateThatGrows(t *testing.T) {
	source := func(name, more string) string {
		return resourceOf("Source", name, "{files: {url: none}, columns: 'who int, at timestamp'"+more+"}")
	}
	job := func(name, from string) string {
		return resourceOf("StreamingJob", name, "sql: SELECT window_start AS at, count(*) FROM tumble("+from+", at, '1 hour') GROUP BY 1")
	}
	folder := folderOf(t, map[string]string{"m.yaml": source("timed", ", watermark: {column: at}") + source("plain", "") +
		job("flat", "timed") + job("flat-too", "flat") + job("growing", "plain")})
	status, _, errs := freshet(t.Context(), "check", "-f", folder)
	if status != 0 || strings.Count(errs, "\n") != 1 || !strings.Contains(errs, "m.yaml:29:3: warning: StreamingJob growing: state grows without bound with plain") {
		t.Errorf("exit %d\n%s", status, errs)
	}
}

func TestTheWindowsExample(t *testing.T) {
	status, out, errs := freshet(t.Context(), "run", "--once", "-f", "../../examples/windows")
	if status != 0 || !strings.Contains(out, "home > cart > pay") || !strings.Contains(out, "2 | 2025-06-02 09:00:50+00\n(1 row)") {
		t.Errorf("exit %d\n%s%s", status, out, errs)
	}
}
