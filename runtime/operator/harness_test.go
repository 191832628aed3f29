package operator

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/data/datatest"
	"freshet.dev/freshet/runtime/plan"
	"freshet.dev/freshet/runtime/state/table"
)

const plenty = 1 << 30

// traffic counts the calls on tables. Entries counts those that scans returned.
type traffic struct{ gets, writes, entries int }

// strictTable fails a test that breaks the contract of table.Handle.
type strictTable struct {
	*table.Memory
	t       testing.TB
	vnodes  data.VnodeRange
	traffic *traffic
	open    int
}

func (s *strictTable) owns(key []byte) {
	if !s.vnodes.Contains(data.VnodeOfKey(key)) {
		s.t.Fatalf("key %x lies outside the vnodes %v", key, s.vnodes)
	}
}

func (s *strictTable) writing(key []byte) {
	s.owns(key)
	s.traffic.writes++
	if s.open > 0 {
		s.t.Fatal("a table was written while an iterator was open")
	}
}

func (s *strictTable) Get(key []byte) ([]byte, bool, error) {
	s.owns(key)
	s.traffic.gets++
	return s.Memory.Get(key)
}

func (s *strictTable) Put(key, value []byte) error {
	s.writing(key)
	return s.Memory.Put(key, value)
}

func (s *strictTable) Delete(key []byte) error {
	s.writing(key)
	return s.Memory.Delete(key)
}

func (s *strictTable) Scan(lo, hi []byte) (table.Iterator, error) {
	s.owns(lo)
	if _, end := s.vnodes.Bounds(); bytes.Compare(hi, end) > 0 {
		s.t.Fatalf("a scan up to %x leaves the vnodes %v", hi, s.vnodes)
	}
	s.open++
	it, err := s.Memory.Scan(lo, hi)
	return &strictIterator{it, s}, err
}

type strictIterator struct {
	table.Iterator
	table *strictTable
}

func (it *strictIterator) Next() bool {
	it.table.traffic.entries++
	return it.Iterator.Next()
}

func (it *strictIterator) Close() error {
	it.table.open--
	return it.Iterator.Close()
}

// job runs all actors of a plan in one goroutine.
type job struct {
	attempt uint64
	t       testing.TB
	plan    *plan.Plan
	memory  int64
	spare   *Spare
	// stop makes the first row that cannot be computed an error.
	stop bool

	tables  []*table.Memory
	traffic traffic
	ranges  []data.VnodeRange
	// actors is indexed by fragment and then by range.
	actors [][]*Pipeline

	emitted    []string
	counts     map[string]int64
	result     datatest.Bag
	quarantine map[string]int64
	largest    int
}

func startJob(t testing.TB, p *plan.Plan, actors int, memory int64) *job {
	j := &job{t: t, plan: p, memory: memory, counts: map[string]int64{}, quarantine: map[string]int64{}}
	for range p.Tables {
		j.tables = append(j.tables, table.NewMemory())
	}
	j.restart(actors)
	return j
}

// restart begins a new attempt. It follows a checkpoint.
func (j *job) restart(actors int) {
	for i, memory := range j.tables {
		j.tables[i] = memory.Reopen()
	}
	j.attempt++
	j.ranges, j.actors = nil, make([][]*Pipeline, len(j.plan.Fragments))
	for i := range actors {
		vnodes := data.VnodeRange{Lo: data.Vnode(i * data.VnodeCount / actors), Hi: data.Vnode((i + 1) * data.VnodeCount / actors)}
		j.ranges = append(j.ranges, vnodes)
		env := Env{Attempt: j.attempt, Vnodes: vnodes, Memory: j.memory, Spare: j.spare, Reject: j.reject, Table: func(index int) table.Handle {
			return &strictTable{Memory: j.tables[index], t: j.t, vnodes: vnodes, traffic: &j.traffic}
		}}
		for fragment := range j.plan.Fragments {
			pipeline, err := Build(j.plan, fragment, env, func(c *data.Chunk) error { return j.send(fragment, c) })
			must(j.t, err)
			j.actors[fragment] = append(j.actors[fragment], pipeline)
		}
	}
}

func (j *job) reject(reason error, record string, weight int64) error {
	if j.stop {
		return reason
	}
	key := record + ": " + reason.Error()
	if j.quarantine[key] += weight; j.quarantine[key] == 0 {
		delete(j.quarantine, key)
	}
	return nil
}

func (j *job) send(from int, c *data.Chunk) error {
	for i := range c.Columns {
		if c.Columns[i].Len() != c.Len() {
			return fmt.Errorf("column %d has %d of %d rows", i, c.Columns[i].Len(), c.Len())
		}
	}
	j.largest = max(j.largest, c.Len())
	if exchange := j.plan.Fragments[from].Exchange; exchange != nil {
		to := j.fragmentWith(func(n *plan.Node) bool { return n.Receive != nil && n.Receive.Fragment == from })
		return j.route(from, to, c, exchange.Key)
	}
	j.result.Add(c)
	for i, row := range datatest.Rows(c) {
		j.emitted = append(j.emitted, row)
		_, values, _ := strings.Cut(row, " ")
		if j.counts[values] += c.Weights[i]; j.counts[values] < 0 || c.Weights[i] == 0 {
			return fmt.Errorf("%q has no insertion before it", row)
		}
	}
	return nil
}

func (j *job) route(from, to int, c *data.Chunk, key []int) error {
	vnodes := data.Vnodes(c, key, nil)
	for actor, owned := range j.ranges {
		part := data.NewChunk(j.typesOf(c))
		for row, vnode := range vnodes {
			if owned.Contains(vnode) {
				part.AppendFrom(c, row, c.Weights[row])
			}
		}
		if err := j.actors[to][actor].Push(from, part); err != nil {
			return err
		}
	}
	return nil
}

func (*job) typesOf(c *data.Chunk) (types []data.Type) {
	for _, column := range c.Columns {
		types = append(types, column.Type)
	}
	return types
}

func (j *job) fragmentWith(leaf func(*plan.Node) bool) int {
	var has func(n *plan.Node) bool
	has = func(n *plan.Node) bool { return leaf(n) || slices.ContainsFunc(n.Inputs, has) }
	return slices.IndexFunc(j.plan.Fragments, func(f plan.Fragment) bool { return has(f.Root) })
}

func (j *job) tryPush(input int, rows ...string) error {
	types := data.Schema{Columns: j.plan.Inputs[input].Columns}.Types()
	to := j.fragmentWith(func(n *plan.Node) bool { return n.Scan != nil && n.Scan.Input == input })
	return j.route(-1, to, datatest.Chunk(j.t, types, rows...), indexes(len(types)))
}

func (j *job) push(input int, rows ...string) *job {
	j.t.Helper()
	must(j.t, j.tryPush(input, rows...))
	return j
}

func (j *job) tryBarrier(checkpoint bool) (err error) {
	for _, pipeline := range slices.Concat(j.actors...) {
		err = errors.Join(err, pipeline.EndEpoch(data.Barrier{Checkpoint: checkpoint}))
	}
	return err
}

// barrier ends an epoch and returns what was emitted in it.
func (j *job) barrier(checkpoint bool) []string {
	j.t.Helper()
	must(j.t, j.tryBarrier(checkpoint))
	emitted := j.emitted
	j.emitted = nil
	return emitted
}

// emits ends an epoch with a checkpoint, and checks what was emitted in it, in order.
func (j *job) emits(want ...string) {
	j.t.Helper()
	equal(j.t, j.barrier(true), want)
}

// holds ends an epoch with a checkpoint, and checks the result so far.
func (j *job) holds(want ...string) {
	j.t.Helper()
	j.barrier(true)
	equal(j.t, slices.Sorted(slices.Values(j.result.Rows())), slices.Sorted(slices.Values(want)))
}

func (j *job) quarantined(want ...string) {
	j.t.Helper()
	var got []string
	for _, key := range slices.Sorted(maps.Keys(j.quarantine)) {
		got = append(got, fmt.Sprintf("%+d %s", j.quarantine[key], key))
	}
	equal(j.t, got, want)
}

func (j *job) storedEntries() (n int) {
	for _, memory := range j.tables {
		n += memory.Len()
	}
	return n
}

// everyWay runs a script with a roomy cache, with none, and with several actors.
func everyWay(t *testing.T, p *plan.Plan, script func(j *job)) {
	t.Run("cached", func(t *testing.T) { script(startJob(t, p, 1, plenty)) })
	t.Run("uncached", func(t *testing.T) { script(startJob(t, p, 1, 0)) })
	t.Run("three actors", func(t *testing.T) { script(startJob(t, p, 3, plenty)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// numbered returns a row for each number from lo up to, and without, hi.
func numbered(format string, lo, hi int) (rows []string) {
	for i := lo; i < hi; i++ {
		rows = append(rows, fmt.Sprintf(format, i))
	}
	return rows
}
