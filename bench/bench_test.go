package main

import (
	"strings"
	"testing"
)

func runSmall(t *testing.T, b benchmark) (string, error) {
	if testing.Short() {
		t.Skip("runs Freshet")
	}
	var out strings.Builder
	err := runOne(t.Context(), &settings{scale: 0.001, runs: 3, dir: t.TempDir()}, &report{out: &out}, b)
	return out.String(), err
}

func TestBenchmarkPrintsItsTargets(t *testing.T) {
	out, err := runSmall(t, benchmark{name: "json", run: sumJSON})
	if err != nil || !strings.Contains(out, "at least 2.00 times") || !strings.Contains(out, "under 0.100") {
		t.Fatalf("got %v, and printed:\n%s", err, out)
	}
}

func TestWrongResultFailsTheBenchmark(t *testing.T) {
	_, err := runSmall(t, benchmark{name: "wrong", run: func(h *harness) error {
		a, err := h.startStateful(setup{inside: true}, 1)
		if err != nil {
			return err
		}
		a.stopLoad()
		a.notes.totals[1]++
		return a.finish()
	}})
	if err == nil || !strings.Contains(err.Error(), "wrong result") {
		t.Fatalf("got %v, want a wrong result", err)
	}
}

func TestUnknownBenchmarkIsRefused(t *testing.T) {
	if _, err := choose([]string{"json", "jsno"}); err == nil || !strings.Contains(err.Error(), `"jsno"`) {
		t.Fatalf("got %v, want an error that names it", err)
	}
}
