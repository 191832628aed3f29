package state

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"freshet.dev/freshet/runtime/state/table"
)

// damagedFile, in a working copy's folder, keeps the next process from trusting it.
const damagedFile = "DAMAGED"

// workingCopy is the Pebble database. After any failure in it, it is given up whole: its attempts fail, its folder is
// removed, and the next Load makes a new one.
type workingCopy struct {
	db    *pebble.DB
	dir   string
	cache *Cache
	log   *slog.Logger

	compactor *compactor

	ctx    context.Context // ends when it fails or the store closes
	cancel context.CancelCauseFunc
	broken atomic.Bool

	memTableSize int64
	unflushed    atomic.Int64

	refs     refCount
	retiring sync.Once
}

func openWorkingCopy(dir string, options Options, fs vfs.FS) (c *workingCopy, err error) {
	if !options.Cache.refs.acquire() {
		return nil, fmt.Errorf("the cache is %w", ErrClosed)
	}
	c = &workingCopy{dir: dir, cache: options.Cache, log: options.Logger, memTableSize: min(max(options.Memory/8, 256<<10), 16<<20)}
	c.compactor = newCompactor()
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	defer func() {
		// Pebble panics on some kinds of damage.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("open %s: %v", dir, cause)
		}
		if err != nil {
			options.Cache.release()
		}
	}()
	if c.db, err = pebble.Open(dir, c.pebbleOptions(fs)); err != nil {
		return nil, err
	}
	context.AfterFunc(c.ctx, func() { _ = c.retire() })
	return c, nil
}

func (c *workingCopy) pebbleOptions(fs vfs.FS) *pebble.Options {
	options := &pebble.Options{
		FS:                 fs,
		Cache:              c.cache.blocks,
		FormatMajorVersion: pebble.FormatValueSeparation, // the first that ingests the sstables of runs
		DisableWAL:         true,
		KeySchema:          keySchema.Name,
		KeySchemas:         keySchemas,
		Logger:             pebbleLogger{c},
		MemTableSize:       uint64(c.memTableSize),
		// A stall inside Pebble cannot be cancelled, and never ends on a full disk. Writers wait in flush instead.
		MemTableStopWritesThreshold: 1000,
		L0StopWritesThreshold:       1000,
		// Compaction starts at half this depth. A large epoch arrives as files that all overlap, and each early
		// compaction would rewrite all that came before.
		L0CompactionThreshold: 16,
		LBaseMaxBytes:         256 << 20,
		MaxManifestFileSize:   4 << 20,
		EventListener: &pebble.EventListener{
			DataCorruption: func(info pebble.DataCorruptionInfo) { _ = c.fail(info.Details) },
			BackgroundError: func(err error) {
				if !errors.Is(err, pebble.ErrCancelledCompaction) {
					_ = c.fail(err)
				}
			},
		},
	}
	options.TargetFileSizes[0] = 8 << 20
	options.Levels[0] = pebble.LevelOptions{
		BlockSize:    blockSize,
		FilterPolicy: bloomFilter,
		Compression:  func() *sstable.CompressionProfile { return sstable.MinLZCompression },
	}
	options.Experimental.FileCacheShards = 1
	options.Experimental.CompactionScheduler = c.compactor
	// A checkpoint's file spans all vnodes, so compacting it for its tombstones would rewrite the whole table each time.
	options.Experimental.TombstoneDenseCompactionThreshold = -1
	// Without a log, an ingest that is queued behind a memtable is not durable.
	options.Experimental.DisableIngestAsFlushable = func() bool { return true }
	return options
}

// fail gives the working copy up, unless err is nil, and returns the error to report.
func (c *workingCopy) fail(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("working copy %s: %w", c.dir, err)
	if c.ctx.Err() == nil && c.broken.CompareAndSwap(false, true) {
		c.log.Error("giving up the local copy of the state; it will be loaded from the bucket again", "error", err)
		_ = os.WriteFile(filepath.Join(c.dir, damagedFile), nil, 0o600)
		c.cancel(err)
	}
	return err
}

// retire drops the store's reference.
func (c *workingCopy) retire() (err error) {
	c.retiring.Do(func() { err = c.release() })
	return err
}

func (c *workingCopy) release() error {
	if !c.refs.release() {
		return nil
	}
	defer c.cache.release()
	err := c.db.Close()
	if c.broken.Load() {
		return os.RemoveAll(c.dir)
	}
	return err
}

// flush waits until all that was written is durable.
func (c *workingCopy) flush(ctx context.Context) error {
	c.unflushed.Store(0)
	flushed, err := c.db.AsyncFlush()
	if err != nil {
		return c.fail(err)
	}
	select {
	case <-flushed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// tables lists the tables of which anything is stored.
func (c *workingCopy) tables() (ids []table.ID, err error) {
	iter, err := c.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	for ok := iter.First(); ok && len(iter.Key()) >= idLen; {
		id := table.ID(binary.BigEndian.Uint64(iter.Key()))
		ids = append(ids, id)
		ok = iter.SeekGE(append(markerKey(id), 0))
	}
	return ids, iter.Close()
}

// get looks up a key that has its table id, and appends its value to dst.
func (c *workingCopy) get(storedKey, dst []byte) (value []byte, found bool, err error) {
	c.compactor.reads.Add(1)
	value, closer, err := c.db.Get(storedKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, c.fail(err)
	}
	value = append(dst, value...)
	return value, true, closer.Close()
}

// cursor reads the database or one of its snapshots. Making one reads nothing yet.
func (c *workingCopy) cursor(from pebble.Reader, id table.ID, keys keyRange) (cursor, error) {
	c.compactor.reads.Add(readsPerScan)
	lo, hi := keys.stored(id)
	iter, err := from.NewIter(&pebble.IterOptions{LowerBound: lo, UpperBound: hi})
	if err != nil {
		return nil, c.fail(err)
	}
	return &pebbleCursor{copy: c, iter: iter}, nil
}

type pebbleCursor struct {
	copy    *workingCopy
	iter    *pebble.Iterator
	started bool
}

func (c *pebbleCursor) next(out *change) (ok bool, err error) {
	if c.started {
		ok = c.iter.Next()
	} else {
		ok, c.started = c.iter.First(), true
	}
	if !ok {
		return false, c.copy.fail(c.iter.Error())
	}
	out.key, out.deleted = c.iter.Key()[idLen:], false
	out.value, err = c.iter.ValueAndErr()
	return err == nil, c.copy.fail(err)
}

func (c *pebbleCursor) close() error { return c.copy.fail(c.iter.Close()) }

type pebbleLogger struct {
	copy *workingCopy
}

func (l pebbleLogger) Infof(format string, args ...any) {
	l.copy.log.Debug("pebble", "message", fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.copy.log.Warn("pebble", "message", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble calls it with its locks held and its state in doubt.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	panic(l.copy.fail(fmt.Errorf(format, args...)))
}
