package operator

import (
	"bytes"
	"errors"

	"freshet.dev/freshet/runtime/data"
)

const (
	// Reading entriesPerMiss in order costs about as much as one lookup. So loading a table at most doubles what its
	// lookups cost meanwhile, and a join that gets few changes loads little.
	entriesPerMiss = 32
	leastMisses    = 256
)

// joinLoad is how far a side's table has been read into the cache, in key order, since the attempt began.
type joinLoad struct {
	// types are those of the side's columns.
	types []data.Type
	// misses counts the reads of the table since the last step.
	misses int
	// The cache has all rows of the groups whose keys are less than below. next is the key at which to go on.
	below, next []byte
}

func (l *joinLoad) covers(groupKey []byte) bool {
	return l.below != nil && bytes.Compare(groupKey, l.below) < 0
}

// loadAhead lets the misses of a cold cache pay for filling it, until that runs short of room. No pair may be waiting.
func (j *join) loadAhead() error {
	for _, side := range j.sides {
		if side.load.misses < leastMisses || side.evictions > 0 {
			continue
		}
		if room := j.memory.limit()/8*7 - j.caches[left].size() - j.caches[right].size(); room > 0 {
			if err := side.loadStep(j.memory.scope.Vnodes, side.size()+room); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *joinSide) loadStep(vnodes data.VnodeRange, untilSize int64) error {
	lo, hi := vnodes.Bounds()
	if s.load.next != nil {
		lo = s.load.next
	}
	it, err := s.table.Scan(lo, hi)
	if err != nil {
		return err
	}
	below, next := hi, hi
	for entries := s.load.misses * entriesPerMiss; err == nil && it.Next(); entries-- {
		key := it.Key()
		groupLen := s.groupLen(key)
		if groupLen == 0 {
			err = errCorruptJoinRow
		} else if entries == 0 || s.size() >= untilSize {
			next = bytes.Clone(key)
			below = next[:groupLen]
			break
		} else {
			_, err = s.cache(s.group(key[:groupLen]), key[groupLen:], it.Value())
		}
	}
	if err = errors.Join(err, it.Close()); err == nil {
		s.load.misses, s.load.below, s.load.next = 0, below, next
	}
	return err
}

// groupLen returns how much of a stored key names its group, or zero if that is damaged.
func (s *joinSide) groupLen(key []byte) int {
	length := data.VnodeLen
	for _, column := range s.key {
		part := s.load.types[column].Kind.KeyLen(key[length:])
		if length += part; part <= 0 || length > len(key) {
			return 0
		}
	}
	return length
}
