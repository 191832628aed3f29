// Command bench measures Freshet on the path that users run, checks the results, and prints each figure beside its
// target. It needs Linux, and the servers that "make bench" installs. docs/performance.md says what each benchmark does.
//
//	go run ./bench [-scale 0.1] [-profile FOLDER] [name...]
//
// It fails if a benchmark cannot run or gets a wrong result. A missed target is only printed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type benchmark struct {
	name, about string
	run         func(*harness) error
}

var benchmarks = []benchmark{
	{"json", "JSON lines into a sum over 100,000 groups", sumJSON},
	{"copy", "the first copy of pgbench's accounts", copyAccounts},
	{"backlog", "a backlog of pgbench's changes into a join and an aggregate", drainBacklog},
	{"latency", "from a commit upstream until it can be read in that view, at half the top rate", commitToVisible},
	{"reads", "pgbench's reads by key, while the view changes", pointReads},
	{"requests", "the bucket requests of idle and busy jobs", bucketRequests},
	{"transaction", "one PostgreSQL transaction of 1 GB, in 256 MiB", largeTransaction},
	{"postgres-sink", "a view's first rows into a PostgreSQL table", postgresSink},
	{"mysql", "a backlog of pgbench's changes in MySQL into aggregates, in 256 MiB", drainBinlog},
	{"kafka", "a backfill of JSON from a topic into a sum over 100,000 groups", kafkaBackfill},
	{"pulsar", "a backlog of JSON from a Pulsar topic into stored rows, in 256 MiB", pulsarBacklog},
	{"kafka-sink", "a view's first rows into a topic", kafkaSink},
	{"idle", "the memory of an installation with nothing to do", idle},
	{"subscribers", "a job beside 500 idle connections and 100 subscribers", subscribers},
	{"backfill", "a filter that keeps a tenth of a stored table", backfill},
	{"frozen", "the lag of other jobs while one cannot upload", frozen},
	{"rescale", "the pause in commits when a job goes from one worker to two, and back", rescale},
	{"kill", "the time until a lost worker's job commits again", kill},
	{"join", "a join with ten times more state than memory", largeJoin},
	{"outage", "a sink that catches up on 10 million changes", sinkOutage},
	{"tpch", "the CPU time of a change under TPC-H queries 1, 3, 5 and 10", tpchUpkeep},
	{"windows", "the state of windowed jobs over ten times the input", windowedState},
	{"jobs", "100 small jobs in one process", manyJobs},
	{"nexmark", "Nexmark's queries from JSON files into discard", nexmarkAlone},
}

// longBenchmarks run only by name. They keep each run in -results, and go on from there.
var longBenchmarks = []benchmark{
	{"flink", "Nexmark from JSON files, beside Apache Flink", besideFlink},
	{"flink-kafka", "five Nexmark queries from Kafka, beside Apache Flink", besideFlinkFromKafka},
	{"scaling", "five Nexmark queries on more cores, in more processes and on more events", scaling},
}

func main() {
	var s settings
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the inputs and the watching times; the targets are meant for 1")
	flag.StringVar(&s.profiles, "profile", "", "a `folder` for CPU and heap profiles; Freshet then runs in this process, so memory figures include the benchmark's")
	flag.StringVar(&s.parent, "dir", "", "the `folder` under which inputs and state are put (default the temporary one)")
	flag.StringVar(&s.built, "program", "", "the `path` of a freshet program to measure, instead of building one")
	flag.StringVar(&s.queries, "queries", "", "the Nexmark queries to run, as a `list` such as q0,q5")
	flag.Int64Var(&s.memoryMiB, "memory", 0, "freshet's --memory in `MiB`, where a benchmark does not set it")
	flag.StringVar(&s.results, "results", "dist/bench", "the `folder` in which flink, flink-kafka and scaling keep their runs and charts")
	flag.IntVar(&s.runs, "runs", 3, "how often a comparison with a peer is repeated")
	flag.StringVar(&s.flinkBackend, "flink-backend", "", "hashmap or rocksdb (default the faster, by trial)")
	flag.BoolVar(&s.onlyAgreement, "only-agreement", false, "compare results with Flink's, and measure nothing")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runAll(ctx, &s, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runAll(ctx context.Context, s *settings, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if !(s.scale > 0) {
		return fmt.Errorf("-scale %v is not positive", s.scale)
	}
	if s.runs < 1 {
		return fmt.Errorf("-runs %d is not positive", s.runs)
	}
	if !slices.Contains([]string{"", onHeap, inRocksDB}, s.flinkBackend) {
		return fmt.Errorf("-flink-backend %q is neither %s nor %s", s.flinkBackend, onHeap, inRocksDB)
	}
	if s.dir, err = os.MkdirTemp(s.parent, "freshet-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.dir) }() // Only the built program is left in it.
	r := &report{out: os.Stdout}
	r.header(s.scale)
	var failed []error
	for _, b := range chosen {
		r.printf("\n%s: %s\n", b.name, b.about)
		began := time.Now()
		if err := runOne(ctx, s, r, b); err != nil {
			r.printf("  FAILED: %v\n", err)
			failed = append(failed, fmt.Errorf("%s failed", b.name))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.printf("  (%.0f s)\n", time.Since(began).Seconds())
	}
	r.printf("\n%d targets met, %d missed\n", r.met, r.missed)
	return errors.Join(failed...)
}

func choose(names []string) ([]benchmark, error) {
	var known []string
	all := slices.Concat(benchmarks, longBenchmarks)
	for _, b := range all {
		known = append(known, b.name)
	}
	if len(names) == 0 {
		return benchmarks, nil
	}
	var chosen []benchmark
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no benchmark %q: choose from %s, after any flags", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
