package state

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"

	"freshet.dev/freshet/runtime/state/table"
)

// runFile is a run's sstable on the local disk. It stays readable after Pebble has ingested it, and is removed with
// its last reference.
type runFile struct {
	runReader
	file   *os.File
	run    table.Run   // its size and counts
	filter *heldFilter // nil unless it is a spilled layer
	refs   refCount
}

// newRunFile keeps the sstable that write writes.
func newRunFile(ctx context.Context, dir string, cache *Cache, id table.ID, write func(io.Writer) (table.Run, error)) (*runFile, error) {
	file, err := os.CreateTemp(dir, "*.sst")
	if err != nil {
		return nil, err
	}
	f := &runFile{runReader: runReader{name: file.Name(), id: id}, file: file}
	buffered := bufio.NewWriterSize(file, 128<<10)
	f.run, err = write(buffered)
	if err = cmp.Or(err, buffered.Flush()); err == nil {
		f.sstable, err = sstable.NewReader(ctx, f, cache.optionsForFile())
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *runFile) release() {
	if f.refs.release() {
		f.filter.release()
		_ = f.file.Close()
		_ = os.Remove(f.file.Name())
	}
}

func (f *runFile) copyTo(w io.Writer) error {
	_, err := io.CopyN(w, io.NewSectionReader(f.file, 0, f.Size()), f.Size())
	return err
}

func (f *runFile) Size() int64  { return f.run.Size - runTrailerLen }
func (f *runFile) Close() error { return nil }

func (f *runFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := f.file.ReadAt(p, offset)
	return err
}

func (f *runFile) NewReadHandle(objstorage.ReadBeforeSize) objstorage.ReadHandle {
	handle := objstorage.MakeNoopReadHandle(f)
	return &handle
}
