package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"freshet.dev/freshet/internal/nexmark"
)

const (
	// warmUpEvents are run through a new JVM before anything is measured in it, for its compiler.
	warmUpEvents = 300_000
	// The compiler still weighs on a JVM's first full run. One that is shorter than shortRun is made again.
	shortRun = 13 * time.Second
	// A heap will do if Flink keeps this share of the rate that it has with the largest.
	enoughRate                      = 0.9
	smallestHeapMiB, largestHeapMiB = 128, 8192
	// Freshet's --memory is a part of what Flink has taken. Like a heap it is a size to fill, and costs time if it is small.
	memoryShare, leastMemoryMiB = 0.3, 64
)

// limits end a run of Flink that is too slow. Without pauses, its collector may take any time.
type limits struct{ wall, pauses time.Duration }

// within returns what a run may take to keep enough of the best one's rate. A heap costs time through the collector, whose
// pauses are counted exactly; the clock would pass a drift of the machine off as a need for memory.
func within(best outcome, backend string) limits {
	allowed := time.Duration(float64(best.wall()) / enoughRate)
	if backend == inRocksDB {
		return limits{wall: allowed}
	}
	return limits{wall: 2 * best.wall(), pauses: time.Duration(best.PauseSeconds*float64(time.Second)) + allowed - best.wall()}
}

// forColdRun spares a short query's first run, whose time says more of the compiler than of the heap. It does not count then.
func (l limits) forColdRun() limits {
	if l.wall < 2*shortRun {
		return limits{wall: 2 * shortRun}
	}
	return l
}

// backendQueries choose the state back end: a window, an aggregate, and joins with little and with much state.
var backendQueries = []string{"q11", "q17", "q4", "q20"}

func besideFlink(h *harness) error {
	results, err := h.compete(comparedQueries, true, h.newEventFiles)
	if len(results) == 0 {
		return err
	}
	h.medianAtLeast("rate against Flink's, geometric mean", times, results.mean(standing.speedup), 5)
	worst := results.least(standing.speedup)
	h.medianAtLeast("the lowest, of "+worst.query, times, worst.speedup(), 1.5)
	h.medianAtLeast("Flink's memory against ours, geometric mean", times, results.mean(standing.thrift), 4)
	worst = results.least(standing.thrift)
	h.medianAtLeast("the lowest, of "+worst.query, times, worst.thrift(), 4)
	return errors.Join(err, h.conclude(results, "from JSON files"))
}

func besideFlinkFromKafka(h *harness) error {
	maker := sync.OnceValues(h.topicMaker)
	if err := h.install("kafka-java"); err != nil {
		return err
	}
	results, err := h.compete(fiveQueries, false, func() (input, error) {
		newInput, err := maker()
		if err != nil {
			return nil, err
		}
		return newInput()
	})
	if len(results) == 0 {
		return err
	}
	h.medianAtLeast("rate against Flink's, geometric mean", times, results.mean(standing.speedup), 3)
	return errors.Join(err, h.conclude(results, "from Kafka"))
}

// contest runs queries on both systems. What its journal has is not run again, and inputs are made only when needed.
type contest struct {
	*harness
	journal          *journal
	classes, freshet string
	events           int
	// weighsMemory is false where only rates are compared. Flink then keeps its largest heap.
	weighsMemory  bool
	newInput      func() (input, error)
	input, warmUp func() (input, error)
	// jvm has last run the query named warm.
	jvm  *flinkProcess
	warm string
}

func (h *harness) newContest(newInput func() (input, error)) (c *contest, err error) {
	c = &contest{harness: h, events: h.scaled(nexmarkEvents), newInput: newInput}
	c.input = sync.OnceValues(func() (input, error) { return filled(newInput, c.events) })
	c.warmUp = sync.OnceValues(func() (input, error) { return filled(newInput, min(c.events, warmUpEvents)) })
	if err := h.install(flinkProgram); err != nil {
		return nil, err
	}
	if c.journal, err = openJournal(h.results); err != nil {
		return nil, err
	}
	if c.freshet, err = h.programKey(); err != nil {
		return nil, err
	}
	h.printf("  %s has %d runs on %s\n", c.journal.path, len(c.journal.outcomes), c.journal.machine)
	c.classes, err = h.compileRunner()
	return c, err
}

// compete goes on after a query that fails, and returns the others with its error.
func (h *harness) compete(usual []string, weighsMemory bool, newInput func() (input, error)) (results standings, err error) {
	queries, err := h.chosenQueries(usual)
	if err != nil {
		return nil, err
	}
	c, err := h.newContest(newInput)
	if err != nil {
		return nil, err
	}
	c.weighsMemory = weighsMemory
	queries, failures := c.agree(queries)
	if len(queries) == 0 || h.onlyAgreement {
		return nil, failures
	}
	backend, err := c.chooseBackend()
	if err != nil {
		return nil, errors.Join(failures, err)
	}
	for _, q := range queries {
		s, err := c.race(q, backend)
		if errors.Is(err, errTooSmall) && backend == onHeap {
			s, err = c.race(q, inRocksDB)
		}
		switch {
		case h.ctx.Err() != nil:
			return nil, err
		case err != nil:
			h.note(q.Name, "FAILED, and is left out of all figures")
			failures = errors.Join(failures, err)
		default:
			results = append(results, s)
		}
	}
	return results, failures
}

// key names a run by the benchmark, the input and the query as each system has it.
func (c *contest) key(q nexmark.Query, rest string, args ...any) string {
	request, _ := flinkJob(q, eventFiles(""), time.Second) // Running it gives the error.
	texts := fmt.Append(nil, q.SQL, request, flinkSize{}.javaOptions())
	return fmt.Sprintf("%s %s %s, %d events: ", c.name, q.Name, fingerprint(texts), c.events) + fmt.Sprintf(rest, args...)
}

// chooseBackend takes the one with the better geometric mean on a few queries, once for files and Kafka.
func (c *contest) chooseBackend() (string, error) {
	if c.flinkBackend != "" {
		return c.flinkBackend, nil
	}
	backends := []string{onHeap, inRocksDB}
	key := func(backend string) string { return fmt.Sprintf("%s is faster on %d events", backend, c.events) }
	if i := slices.IndexFunc(backends, func(backend string) bool { return c.journal.has(key(backend)) }); i >= 0 {
		return backends[i], nil
	}
	products := []float64{1, 1}
	for _, name := range backendQueries {
		q, _ := nexmark.Named(name)
		for i, backend := range backends {
			o, err := c.flink(q, flinkSize{backend, largestHeapMiB}, time.Second, 0, limits{wall: patience})
			if err != nil {
				return "", err
			}
			if products[i] *= o.Seconds; o.GivenUp {
				products[i] = math.Inf(1)
			}
		}
	}
	faster := backends[slices.Index(products, slices.Min(products))]
	_, err := c.journal.once(key(faster), func() (outcome, error) { return outcome{}, nil })
	return faster, err
}

// chooseHeap finds the smallest that will do. It doubles from three times the checkpoint, and then takes off quarters.
// A run is given up as soon as it is too slow.
func (c *contest) chooseHeap(q nexmark.Query, backend string) (size flinkSize, err error) {
	best, err := c.flink(q, flinkSize{backend, largestHeapMiB}, time.Second, 0, limits{wall: patience})
	if err != nil || best.GivenUp || !c.weighsMemory {
		return flinkSize{backend, largestHeapMiB}, err
	}
	willDo := func(size flinkSize) (enough bool) {
		// Objects take more room than their checkpoint.
		if err != nil || size.heapMiB < smallestHeapMiB || backend == onHeap && size.heapMiB < best.StateMiB {
			return false
		}
		var o outcome
		o, err = c.flink(q, size, time.Second, 0, within(best, backend))
		return !o.GivenUp
	}
	size = flinkSize{backend, smallestHeapMiB}
	for size.heapMiB < largestHeapMiB && (size.heapMiB < 3*best.StateMiB || !willDo(size)) {
		size.heapMiB *= 2
	}
	for less := (flinkSize{backend, size.heapMiB / 4 * 3}); willDo(less); less.heapMiB = less.heapMiB / 4 * 3 {
		if size = less; size.heapMiB/3*2 >= 3*best.StateMiB {
			break // Half has been tried.
		}
	}
	return size, err
}

// race gives Flink more heap if what did once turns out not to do always.
func (c *contest) race(q nexmark.Query, backend string) (standing, error) {
	size, err := c.chooseHeap(q, backend)
	if err != nil {
		return standing{}, err
	}
	for ; ; size.heapMiB = min(size.heapMiB/2*3, largestHeapMiB) {
		if s, err := c.takeTurns(q, size); !errors.Is(err, errTooSmall) || size.heapMiB == largestHeapMiB {
			return s, err
		}
	}
}

// takeTurns alternates between the systems, so that a machine whose speed drifts slows both.
func (c *contest) takeTurns(q nexmark.Query, size flinkSize) (s standing, err error) {
	s = standing{query: q.Name, events: c.events, size: size}
	limit := patience
	finish := func(checkpoints time.Duration, run int) (outcome, error) {
		o, err := c.flink(q, size, checkpoints, run, limits{wall: limit})
		if err == nil && o.GivenUp {
			err = fmt.Errorf("%s: Flink with %s: %w", q.Name, size, errTooSmall)
		}
		// A heap that is all but full can keep the collector busy for ever.
		limit = min(limit, 3*o.wall()+time.Minute)
		return o, err
	}
	for run := range c.runs {
		theirs, err := finish(time.Second, run)
		if err != nil {
			return s, err
		}
		if run == 0 && c.weighsMemory && c.memoryMiB == 0 {
			s.memoryMiB = max(int64(theirs.PeakMiB*memoryShare), leastMemoryMiB)
		}
		ours, err := c.journal.once(c.key(q, "%s in %d MiB, run %d", c.freshet, s.memoryMiB, run+1), func() (outcome, error) {
			return c.measureFreshet(q, s.memoryMiB)
		})
		if err != nil {
			return s, err
		}
		s.flink, s.freshet = append(s.flink, theirs), append(s.freshet, ours)
	}
	if s.rare, err = finish(rareCheckpoints, 0); err != nil {
		return s, err
	}
	s.roomy, err = c.flink(q, flinkSize{size.backend, largestHeapMiB}, time.Second, 0, limits{wall: patience})
	return s, err
}

func (c *contest) measureFreshet(q nexmark.Query, memoryMiB int64) (outcome, error) {
	events, err := c.input()
	if err != nil {
		return outcome{}, err
	}
	o, _, err := c.timeQuery(setup{memory: memoryMiB * mebibyte}, discarding(q), sourcesOf(events, tablesOf(q)))
	if err == nil {
		c.printf("  %-4s %-38s %s\n", q.Name, "Freshet", o.describe(c.events))
	}
	return o, err
}

func (c *contest) flink(q nexmark.Query, size flinkSize, checkpoints time.Duration, run int, limit limits) (outcome, error) {
	what := fmt.Sprintf("Flink, %s, every %.0f s", size, checkpoints.Seconds())
	return c.journal.once(c.key(q, "%s, run %d", what, run+1), func() (outcome, error) {
		o, err := c.measureFlink(q, size, checkpoints, limit)
		if err != nil {
			c.warm = ""
		}
		switch {
		case errors.Is(err, errTooSmall):
			c.printf("  %-4s %-38s %v after %.1f s\n", q.Name, what, errTooSmall, o.Seconds)
			return outcome{GivenUp: true}, nil
		case err == nil:
			c.printf("  %-4s %-38s %s, %.1f s of pauses, %d checkpoints of up to %d MiB\n", q.Name, what, o.describe(c.events),
				o.PauseSeconds, o.Checkpoints, o.StateMiB)
		}
		return o, err
	})
}

// measureFlink keeps a JVM for the runs of one query and size, so that each gains from what the others have compiled.
func (c *contest) measureFlink(q nexmark.Query, size flinkSize, checkpoints time.Duration, limit limits) (o outcome, err error) {
	run := func(events func() (input, error), limit limits) (outcome, error) {
		in, err := events()
		if err != nil {
			return outcome{}, err
		}
		request, err := flinkJob(q, in, checkpoints)
		if err != nil {
			return outcome{}, err
		}
		request.PauseLimit = limit.pauses.Seconds()
		o, _, err := c.jvm.run(request, limit.wall)
		return o, err
	}
	if c.warm != q.Name || c.jvm.size != size {
		if c.jvm != nil {
			c.jvm.end()
		}
		if c.jvm, err = c.startFlink(c.classes, size); err != nil {
			return o, err
		}
		// A cold JVM is slow, but one that takes this long has too little room.
		if _, err := run(c.warmUp, limits{wall: min(limit.wall+time.Minute, patience)}); err != nil {
			return o, err
		}
		c.warm = q.Name
		first := limit.forColdRun()
		if o, err := run(c.input, first); err != nil || first == limit && o.wall() >= shortRun {
			return o, err
		}
	}
	return run(c.input, limit)
}
