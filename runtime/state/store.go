package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"freshet.dev/freshet/runtime/bucket"
	"freshet.dev/freshet/runtime/state/table"
)

var (
	// ErrNotHere says that the store does not hold a table's vnodes at an epoch. The runs in the bucket do.
	ErrNotHere = errors.New("not held by this worker")
	// ErrReleased says that a table has no attempt, or no longer the caller's.
	ErrReleased = errors.New("the attempt is over")
	// ErrClosed says that a store or cache was used after Close.
	ErrClosed = errors.New("closed")
)

const (
	defaultMemory = 64 << 20
	defaultCache  = 8 << 20
)

// Options configures a store.
type Options struct {
	// Dir is a cache, for one store at a time. What is damaged there, or of another format, is wiped.
	Dir    string
	Bucket bucket.Bucket
	// Cache defaults to a small one of the store's own.
	Cache *Cache
	// Memory bounds the shared buffer, in bytes; the default is 64 MiB. Spilling starts at half of it.
	Memory int64
	Logger *slog.Logger
}

// Store holds one worker's tables.
type Store struct {
	options  Options
	ownCache bool
	fs       vfs.FS
	lock     *os.File
	budget   budget
	// newestCommit is the clock by which snapshots expire.
	newestCommit atomic.Int64
	// recentBytes is what all attempts' recentLayers hold, and filterBytes all heldFilters.
	recentBytes, filterBytes atomic.Int64
	background               sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	copy     *workingCopy              // nil until a table needs it
	writers  map[table.ID]*tableWriter // every table of which copy may hold something
	attempts map[table.ID]*attempt     // a failed one stays until it is released, to report its cause
}

// Open returns a store with no attempts.
func Open(options Options) (*Store, error) { return open(options, vfs.Default) }

func open(options Options, fs vfs.FS) (*Store, error) {
	if options.Dir == "" || options.Bucket == nil || options.Memory < 0 {
		return nil, errors.New("open state: a folder, a bucket and a memory bound that is not negative are needed")
	}
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("open state in %s: %w", options.Dir, err)
	}
	s := &Store{
		ownCache: options.Cache == nil, fs: fs, lock: lock,
		writers: map[table.ID]*tableWriter{}, attempts: map[table.ID]*attempt{},
	}
	if s.ownCache {
		options.Cache = NewCache(defaultCache)
	}
	options.Memory, options.Logger = cmp.Or(options.Memory, defaultMemory), cmp.Or(options.Logger, slog.Default())
	s.options, s.budget.limit = options, options.Memory
	if err := s.openFolder(); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("open state in %s: %w", options.Dir, err)
	}
	return s, nil
}

// Close ends all attempts, and leaves Pebble's copy for the next process. Open iterators stay valid.
func (s *Store) Close() (err error) {
	s.mu.Lock()
	wasClosed := s.closed
	s.closed = true
	s.mu.Unlock()
	if wasClosed {
		return nil
	}
	for _, a := range s.allAttempts() {
		a.end(fmt.Errorf("%w: the store is %w", ErrReleased, ErrClosed))
	}
	s.background.Wait()
	if c := s.copy; c != nil {
		if c.refs.acquire() {
			_ = c.flush(c.ctx) // what is lost here is rolled forward from the bucket
			_ = c.release()
		}
		err = c.retire()
		c.cancel(ErrClosed)
	}
	if s.ownCache {
		s.options.Cache.Close()
	}
	return errors.Join(err, s.lock.Close())
}

// enter counts work that Close waits for, and that ends with s.background.Done. It fails once the store is closed.
func (s *Store) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.background.Add(1)
	}
	return !s.closed
}

func (s *Store) spawn(work func()) {
	if s.enter() {
		go func() {
			defer s.background.Done()
			work()
		}()
	}
}

// begin replaces the attempts of a Load's tables.
func (s *Store) begin(load Load) (attempts []*attempt, err error) {
	var replaced []*attempt
	defer func() {
		for _, a := range replaced {
			a.end(ErrReleased)
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("the store is %w", ErrClosed)
	}
	if len(load.Tables) > 0 && (s.copy == nil || s.copy.ctx.Err() != nil) {
		c, err := openWorkingCopy(s.newCopyDir(), s.options, s.fs)
		if err != nil {
			return nil, err
		}
		s.copy, s.writers = c, map[table.ID]*tableWriter{}
	}
	for id := range load.Tables {
		if old := s.attempts[id]; old != nil {
			replaced = append(replaced, old)
		}
		if s.writers[id] == nil {
			s.writers[id] = &tableWriter{id: id, copy: s.copy}
		}
		s.attempts[id] = newAttempt(s, s.writers[id], load)
		attempts = append(attempts, s.attempts[id])
	}
	return attempts, nil
}

// attempt returns a table's attempt if it is loaded and has not ended.
func (s *Store) attempt(id table.ID) (*attempt, error) {
	s.mu.Lock()
	a := s.attempts[id]
	s.mu.Unlock()
	if a != nil && a.ctx.Err() != nil {
		return nil, a.failure()
	}
	if a == nil || !a.loaded.Load() {
		return nil, fmt.Errorf("table %d is not loaded: %w", id, ErrReleased)
	}
	return a, nil
}

func (s *Store) allAttempts() []*attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.attempts))
}

// Release ends the tables' attempts. Their buffers go, and Pebble keeps its copy.
func (s *Store) Release(tables []table.ID) {
	for _, id := range tables {
		s.mu.Lock()
		a := s.attempts[id]
		delete(s.attempts, id)
		s.mu.Unlock()
		if a != nil {
			a.end(ErrReleased)
		}
	}
}

// Retain releases the tables that keep refuses, and removes them from Pebble. It is cheap when there are none.
func (s *Store) Retain(keep func(table.ID) bool) error {
	if !s.enter() {
		return fmt.Errorf("the store is %w", ErrClosed)
	}
	defer s.background.Done()
	s.mu.Lock()
	writers := slices.Collect(maps.Values(s.writers))
	s.mu.Unlock()
	for _, w := range writers {
		if keep(w.id) {
			continue
		}
		s.Release([]table.ID{w.id})
		if err := s.remove(w); err != nil {
			return fmt.Errorf("remove table %d: %w", w.id, err)
		}
	}
	return nil
}

func (s *Store) remove(w *tableWriter) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// unused is false if a Load has taken the table again meanwhile.
	unused := func() bool { return s.writers[w.id] == w && s.attempts[w.id] == nil }
	s.mu.Lock()
	wipe := unused()
	s.mu.Unlock()
	if !wipe || !w.copy.refs.acquire() {
		return nil
	}
	defer func() { _ = w.copy.release() }()
	found, err := w.marker()
	if err == nil {
		err = w.shrink(w.copy.ctx, found, marker{})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && unused() {
		delete(s.writers, w.id)
	}
	return cmp.Or(err, context.Cause(w.copy.ctx))
}

// Buffered returns how many bytes of memory the shared buffer holds.
func (s *Store) Buffered() int64 { return s.budget.used.Load() }

// largeLayer is the size in memory from which a layer is written to a file at Sync, for Pebble to ingest.
func (s *Store) largeLayer() int64 { return min(2<<20, s.options.Memory/8) }

// worthIngesting weighs an ingest, which costs a flush and a few syncs, against writing a run key by key.
func (s *Store) worthIngesting(run table.Run) bool {
	return 2*run.Size+run.Entries*(entryOverhead+memTableOverhead) >= s.largeLayer()
}
