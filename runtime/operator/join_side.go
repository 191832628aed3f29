package operator

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"freshet.dev/freshet/runtime/data"
	"freshet.dev/freshet/runtime/state/table"
)

var errCorruptJoinRow = fmt.Errorf("%w in the state of a join", data.ErrDamaged)

// joinSide holds the rows of one input of a join, as a write-back cache of its table:
//
//	| vnode | join key | row, as spelt |  ->  | count: uvarint | matches: uvarint, if the side is preserved |
//	 \_____ group ____/
//
// Rows with a null in strictKey are not kept. The cache may hold just some rows of a group. A removal is written at
// once, so the cache need not remember it.
type joinSide struct {
	// strictKey has the columns of key in which a null matches nothing.
	key, strictKey []int
	width          int
	// preserved says that a row without a match matters to the result.
	preserved bool
	table     table.Handle
	evictedGroups
	load joinLoad

	joinRows
	// matches counts, for each row of a preserved side, the rows of the other side that it joins.
	matches          []int64
	dirty            []int32
	storedKey, value []byte
}

func newJoinSide(key, nullsMatch []int, width int, preserved bool, t table.Handle) *joinSide {
	s := &joinSide{key: key, width: width, preserved: preserved, table: t}
	s.startedEmpty = t == nil || t.StartedEmpty()
	for i, column := range key {
		if !slices.Contains(nullsMatch, i) {
			s.strictKey = append(s.strictKey, column)
		}
	}
	return s
}

func (s *joinSide) size() int64 {
	return s.joinRows.size() + s.evicted.Size() + int64(8*len(s.matches)+4*len(s.dirty))
}

// list returns the first row of a group, if the cache knows them all.
func (s *joinSide) list(groupKey []byte) (first int32, known bool) {
	if id, found := s.groupKeys.Find(groupKey); found {
		return s.groups[id].first, s.groups[id].whole || s.load.covers(groupKey)
	}
	return none, s.isNew(groupKey)
}

// isNew reports that a group which the cache lacks has no rows in the table either.
func (s *joinSide) isNew(groupKey []byte) bool {
	return s.evictedGroups.isNew(groupKey) || s.load.covers(groupKey)
}

func (s *joinSide) group(groupKey []byte) int32 {
	id, added := s.groupKeys.Add(groupKey)
	if added {
		s.groups = append(s.groups, joinGroup{first: none, last: none, whole: s.isNew(groupKey)})
	}
	return id
}

// change adds to the count of the row with the given key, whose first groupLen bytes name its group.
func (s *joinSide) change(key []byte, groupLen int, weight, matches int64) error {
	id, err := s.fetch(key, groupLen)
	if err != nil {
		return err
	}
	row := &s.rows[id]
	switch row.count += weight; {
	case row.count < 0 && weight > 0:
		return errTooManyRows
	case row.count < 0:
		return errUnmatchedRetraction
	case row.count > 0:
		s.setMatches(id, matches)
		s.markDirty(id)
		return nil
	}
	if s.remove(id); row.stored {
		return s.table.Delete(key)
	}
	return nil
}

// fetch returns the id of a row, whose count is zero if it is new.
func (s *joinSide) fetch(key []byte, groupLen int) (int32, error) {
	group := s.group(key[:groupLen])
	if id := s.find(group, key[groupLen:]); id != none {
		return id, nil
	}
	id := s.add(group, key[groupLen:])
	if s.groups[group].whole || s.load.covers(key[:groupLen]) {
		return id, nil
	}
	s.load.misses++
	value, found, err := s.table.Get(key)
	if err != nil || !found {
		return id, err
	}
	return id, s.decode(id, value)
}

// cache returns the id of a stored row. What the cache has already is newer, and stays.
func (s *joinSide) cache(group int32, row, value []byte) (int32, error) {
	if id := s.find(group, row); id != none {
		return id, nil
	}
	id := s.add(group, row)
	return id, s.decode(id, value)
}

func (s *joinSide) decode(id int32, value []byte) error {
	count, n := binary.Uvarint(value)
	var matches uint64
	if n > 0 && s.preserved {
		matches, n = binary.Uvarint(value[n:])
	}
	if n <= 0 || count == 0 {
		return errCorruptJoinRow
	}
	s.rows[id].count, s.rows[id].stored = int64(count), true
	s.setMatches(id, int64(matches))
	return nil
}

func (s *joinSide) setMatches(id int32, matches int64) {
	if s.preserved {
		s.matches = append(s.matches, make([]int64, len(s.rows)-len(s.matches))...)
		s.matches[id] = matches
	}
}

// loadPage caches a chunk's worth of a group's stored rows, starting at the key from, and appends their ids to page.
func (s *joinSide) loadPage(page []int32, groupKey, from []byte) (ids []int32, more bool, err error) {
	s.load.misses++
	it, err := s.table.Scan(from, table.PrefixEnd(groupKey))
	if err != nil {
		return nil, false, err
	}
	group := s.group(groupKey)
	for size := 0; err == nil && it.Next(); size += len(it.Key()) {
		if more = len(page) >= data.ChunkRows || size >= data.ChunkBytes; more {
			break
		}
		var id int32
		id, err = s.cache(group, it.Key()[len(groupKey):], it.Value())
		page = append(page, id)
	}
	return page, more, errors.Join(err, it.Close())
}

// markWhole notes that all pages of a group are in the cache.
func (s *joinSide) markWhole(groupKey []byte) {
	id := s.group(groupKey)
	s.groups[id].whole = true
}

// forget removes a stored row, whatever its count.
func (s *joinSide) forget(key []byte) error {
	groupLen := s.groupLen(key)
	if groupLen == 0 {
		return errCorruptJoinRow
	}
	if group, cached := s.groupKeys.Find(key[:groupLen]); cached {
		if id := s.find(group, key[groupLen:]); id != none {
			s.remove(id)
		}
	}
	return s.table.Delete(key)
}

func (s *joinSide) markDirty(id int32) {
	if row := &s.rows[id]; !row.dirty && s.table != nil {
		row.dirty = true
		s.dirty = append(s.dirty, id)
	}
}

func (s *joinSide) checkpoint() error { return s.writeBack() }

func (s *joinSide) writeBack() error {
	for _, id := range s.dirty {
		if err := s.write(id); err != nil {
			return err
		}
	}
	s.dirty = s.dirty[:0]
	return nil
}

func (s *joinSide) write(id int32) error {
	row := &s.rows[id]
	if row.dirty = false; row.count == 0 {
		return nil
	}
	row.stored = true
	s.storedKey = append(append(s.storedKey[:0], s.groupKeys.Key(row.group)...), s.encoded(id)...)
	s.value = binary.AppendUvarint(s.value[:0], uint64(row.count))
	if s.preserved {
		s.value = binary.AppendUvarint(s.value, uint64(s.matches[id]))
	}
	return s.table.Put(s.storedKey, s.value)
}

// evict lets the memory go too, since it may be borrowed.
func (s *joinSide) evict(memory int64) error {
	if err := s.writeBack(); err != nil {
		return err
	}
	s.beginEviction(memory)
	for id, group := range s.groups {
		if group.first != none {
			s.evicted.Add(s.groupKeys.Key(int32(id)))
		}
	}
	s.joinRows, s.matches, s.load.below = joinRows{}, nil, nil
	return nil
}
