package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"testing"
	"time"

	"freshet.dev/freshet/internal/nexmark"
)

func TestJournalResumes(t *testing.T) {
	folder, measured := t.TempDir(), 0
	for _, failure := range []error{io.EOF, nil, nil} {
		j, err := openJournal(folder)
		if err != nil {
			t.Fatal(err)
		}
		o, err := j.once("run", func() (outcome, error) {
			measured++
			return outcome{Seconds: float64(measured)}, failure
		})
		if !errors.Is(err, failure) || err == nil && o.Seconds != 2 {
			t.Fatalf("got %+v and %v, want the first run that did not fail", o, err)
		}
	}
}

func TestSmallestHeapIsChosen(t *testing.T) {
	q, _ := nexmark.Named("q0")
	for needed, want := range map[int]int{1: 128, 129: 192, 200: 256, 700: 768, 7000: 8192} {
		c := &contest{harness: &harness{}, weighsMemory: true, journal: &journal{outcomes: map[string]outcome{}}}
		for heap := 64; heap <= largestHeapMiB; heap += 64 {
			c.journal.outcomes[c.key(q, "Flink, %s, every 1 s, run 1", flinkSize{onHeap, heap})] = outcome{GivenUp: heap < needed}
		}
		if got, err := c.chooseHeap(q, onHeap); err != nil || got.heapMiB != want {
			t.Errorf("where %d MiB are needed: got %v, %v; want %d", needed, got, err, want)
		}
	}
}

func TestColdRunOfAShortQueryDoesNotJudgeTheHeap(t *testing.T) {
	if short := within(outcome{Seconds: 2}, onHeap).forColdRun(); short.wall < shortRun || short.pauses != 0 {
		t.Errorf("a short query's first run has the limits %+v", short)
	}
	if long := within(outcome{Seconds: 60}, onHeap); long.forColdRun() != long {
		t.Errorf("a long query's first run has the limits %+v, and not %+v", long.forColdRun(), long)
	}
}

func TestOnlyEqualRowsAgree(t *testing.T) {
	rows := map[string]int{"a": 1, "b": 2}
	for _, other := range []map[string]int{nil, {"a": 1, "b": 1}, {"a": 1, "b": 2, "c": 1}} {
		if sameRows(rows, other) == nil || sameRows(other, rows) == nil {
			t.Errorf("%v agrees with %v", other, rows)
		}
	}
	if sameRows(rows, rows) != nil || sameRows(nil, nil) == nil {
		t.Error("equal rows must agree, unless there are none")
	}
}

func TestFlinkHasEachComparedQuery(t *testing.T) {
	for _, name := range comparedQueries {
		q, _ := nexmark.Named(name)
		if request, err := flinkJob(q, eventFiles("/in"), time.Second); err != nil || len(request.Tables) == 0 {
			t.Errorf("%s: %d tables, %v", name, len(request.Tables), err)
		}
	}
}

func TestChartIsWellFormed(t *testing.T) {
	svg := chart{title: "a < b", series: []string{"x & y", "z"}, groups: []barGroup{{"q0", []float64{10, 5}, "2×"}}}.svg()
	var drawn struct {
		Title string `xml:"title"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil || drawn.Title != "a < b" || !bytes.Contains(svg, []byte(`width="290"`)) {
		t.Errorf("got %v for:\n%s", err, svg)
	}
}
