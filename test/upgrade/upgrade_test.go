// Package upgrade_test opens what earlier releases have stored. Each archive in testdata is an installation that a release
// has left, with its manifests and inputs, further input, and the answers that it gave along the way.
package upgrade_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jonboulle/clockwork"

	"freshet.dev/freshet/internal/localtest"
	"freshet.dev/freshet/runtime/bucket"
	"freshet.dev/freshet/runtime/bucket/buckettest"
)

const (
	manifestsFile = "manifests.yaml"
	answersFile   = "answers.json"
	// sinkQuery stands for the lines of the sink's files.
	sinkQuery, sinkFolder = "the sink", "sink"
)

// answers has each query's rows, sorted.
type answers map[string][]string

// laterFolders have new manifests, and what is to be appended to the files of the same names. There are answers for
// the time before each, and for the end.
var laterFolders = []string{"later", "last"}

// An installation is stored just after its rows' times, and opened once they have aged.
var (
	storedAt = time.Date(2020, 1, 1, 1, 0, 0, 0, time.UTC)
	openedAt = storedAt.AddDate(1, 0, 0)
)

// shiftedClock keeps the test the same on any date.
type shiftedClock struct {
	clockwork.Clock
	by time.Duration
}

func (c shiftedClock) Now() time.Time                  { return c.Clock.Now().Add(c.by) }
func (c shiftedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c shiftedClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

func appendTo(t *testing.T, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, err)
	check(t, file.Close())
}

// start runs the installation in the working directory, with empty caches.
func start(t *testing.T, now time.Time) *localtest.Freshet {
	t.Helper()
	stored, err := bucket.OpenFolder("bucket")
	check(t, err)
	f := localtest.New(t)
	f.Bucket, f.Options.Clock = buckettest.Wrap(stored), shiftedClock{f.Options.Clock, time.Until(now)}
	f.Apply(localtest.Documents("all", read(t, manifestsFile)))
	f.Start()
	return f
}

func goOn(t *testing.T, f *localtest.Freshet, laterFolder string) {
	t.Helper()
	f.Apply(localtest.Documents("all", read(t, filepath.Join(laterFolder, manifestsFile))))
	inputs, err := fs.Glob(os.DirFS(laterFolder), "*/*")
	check(t, err)
	for _, name := range inputs {
		appendTo(t, name, read(t, filepath.Join(laterFolder, name)))
	}
}

func ask(t *testing.T, f *localtest.Freshet, query string) []string {
	t.Helper()
	var lines []string
	if query == sinkQuery {
		files, err := filepath.Glob(filepath.Join(sinkFolder, "*.json"))
		check(t, err)
		for _, name := range files {
			lines = slices.AppendSeq(lines, strings.Lines(read(t, name)))
		}
	} else {
		for _, row := range f.Rows(query) {
			lines = append(lines, strings.Join(row, "|"))
		}
	}
	slices.Sort(lines)
	return lines
}

func await(t *testing.T, f *localtest.Freshet, want answers) {
	t.Helper()
	for query, rows := range want {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			difference := cmp.Diff(rows, ask(t, f, query))
			if difference == "" {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s (-want +got):\n%s\n%s", query, difference, f.Text("SELECT name, phase, message FROM freshet.jobs"))
			}
		}
	}
}

func TestWhatReleasesHaveStoredGoesOn(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.zip")
	if len(archives) == 0 {
		t.Fatal("there is no archive")
	}
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := zip.OpenReader(name)
			check(t, err)
			defer func() { _ = archive.Close() }()
			t.Chdir(t.TempDir())
			check(t, os.CopyFS(".", archive))
			var want []answers
			check(t, json.Unmarshal([]byte(read(t, answersFile)), &want))

			f := start(t, openedAt)
			await(t, f, want[0])
			for i, folder := range laterFolders {
				goOn(t, f, folder)
				await(t, f, want[i+1])
				// The next input meets what this release has stored, beside what the earlier one did.
				f.Kill()
				f.Options.Dir = t.TempDir()
				f.Start()
			}
		})
	}
}
