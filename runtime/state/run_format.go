package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

// An object is runs laid end to end. A run is an sstable, whose blocks and footer have checksums, and a trailer:
//
//	| sstable | table id (8) | CRC-32 of the id (4) | format version (4) | "FRUN" |
//
// Numbers are big-endian. Every later format keeps the last eight bytes.
const (
	runFormat     = 1
	runMagic      = "FRUN"
	runTrailerLen = 20

	blockSize = 8 << 10
)

// ErrNewerFormat says that a run was written by a later release.
var ErrNewerFormat = errors.New("written by a newer release of Freshet")

var (
	keySchema   = colblk.DefaultKeySchema(pebble.DefaultComparer, 16)
	keySchemas  = sstable.MakeKeySchemas(&keySchema)
	bloomFilter = bloom.FilterPolicy(10)
	filters     = map[string]sstable.FilterPolicy{bloomFilter.Name(): bloomFilter}
)

func readerOptions() sstable.ReaderOptions {
	return sstable.ReaderOptions{Comparer: pebble.DefaultComparer, KeySchemas: keySchemas, Filters: filters}
}

func writeTrailer(w io.Writer, id table.ID) error {
	trailer := binary.BigEndian.AppendUint64(make([]byte, 0, runTrailerLen), uint64(id))
	trailer = binary.BigEndian.AppendUint32(trailer, crc32.ChecksumIEEE(trailer))
	trailer = binary.BigEndian.AppendUint32(trailer, runFormat)
	_, err := w.Write(append(trailer, runMagic...))
	return err
}

func parseTrailer(trailer []byte) (table.ID, error) {
	format := binary.BigEndian.Uint32(trailer[12:])
	switch {
	case string(trailer[16:]) != runMagic:
		return 0, errors.New("damaged: it does not end as a run does")
	case format > runFormat:
		return 0, fmt.Errorf("%w: run format %d, and this one reads up to %d", ErrNewerFormat, format, runFormat)
	case format == 0 || crc32.ChecksumIEEE(trailer[:idLen]) != binary.BigEndian.Uint32(trailer[idLen:]):
		return 0, errors.New("damaged: its trailer is wrong")
	}
	return table.ID(binary.BigEndian.Uint64(trailer)), nil
}

// writeSSTable writes all of a cursor. The run it returns has Size, which counts the trailer still to come, Vnodes,
// Entries and Tombstones. The filter may be nil: it is built in memory, so only sstables that came from memory have one.
func writeSSTable(w io.Writer, id table.ID, changes cursor, filter sstable.FilterPolicy) (table.Run, error) {
	options := sstable.WriterOptions{
		TableFormat:        sstable.TableFormatPebblev7,
		Comparer:           pebble.DefaultComparer,
		KeySchema:          &keySchema,
		Compression:        sstable.MinLZCompression,
		BlockSize:          blockSize,
		IndexBlockSize:     4 * blockSize,
		DisableValueBlocks: true,
		FilterPolicy:       filter,
	}
	out := &countingWritable{w: w}
	writer := sstable.NewRawWriter(out, options)
	run, err := addChanges(writer, id, changes)
	if closeErr := writer.Close(); err == nil {
		err = closeErr
	}
	run.Size = out.written + runTrailerLen
	return run, err
}

func addChanges(writer sstable.RawWriter, id table.ID, changes cursor) (run table.Run, err error) {
	var c change
	key := appendStoredKey(nil, id, nil)
	for {
		if ok, err := changes.next(&c); !ok {
			return run, err
		}
		kind := pebble.InternalKeyKindSet
		if c.deleted {
			kind = pebble.InternalKeyKindDelete
			run.Tombstones++
		}
		key = append(key[:idLen], c.key...)
		if err := writer.Add(pebble.MakeInternalKey(key, 0, kind), c.value, false); err != nil {
			return run, err
		}
		vnode := data.VnodeOfKey(c.key)
		if run.Entries++; run.Entries == 1 {
			run.Vnodes.Lo = vnode
		}
		run.Vnodes.Hi = vnode + 1
	}
}

// countingWritable lets Pebble write to a stream that someone else finishes.
type countingWritable struct {
	w       io.Writer
	written int64
}

func (c *countingWritable) Write(p []byte) error {
	n, err := c.w.Write(p)
	c.written += int64(n)
	return err
}

func (*countingWritable) Finish() error { return nil }
func (*countingWritable) Abort()        {}
