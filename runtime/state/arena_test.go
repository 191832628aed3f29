package state

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestHeadsAreSortedWhereverTheyDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		places, values := random.Perm(headLen)[:random.IntN(8)], 1+random.IntN(256)
		keys, entries := make([][]byte, random.IntN(2000)), []entry{}
		for i := range keys {
			keys[i] = bytes.Repeat([]byte{7}, headLen)
			for _, place := range places {
				keys[i][place] = byte(random.IntN(1 + values>>(place%8)))
			}
			entries = append(entries, entry{headAt(keys[i], 0), place{offset: uint32(i)}})
		}
		sortByHead(entries)
		for i, want := range slices.SortedFunc(slices.Values(keys), bytes.Compare) {
			if got := keys[entries[i].offset]; !bytes.Equal(got, want) {
				t.Fatalf("with places %v, entry %d is %x and not %x", places, i, got, want)
			}
		}
	}
}

func TestKeysWithLongCommonStartsAreSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var a arena
	newest := map[string]string{}
	for i := range 5000 {
		// Zeros look like the padding of a head.
		key := make([]byte, 2+[]int{0, 14, 16, 31, 200}[random.IntN(5)])
		for range random.IntN(4) {
			key = append(key, byte(random.IntN(3)))
		}
		newest[string(key)] = strconv.Itoa(i)
		a.add(key, []byte(strconv.Itoa(i)), false)
	}
	a.index(false)
	keys := slices.Sorted(maps.Keys(newest))
	if len(a.settled) != len(keys) {
		t.Fatalf("%d entries for %d keys", len(a.settled), len(keys))
	}
	for i, key := range keys {
		if c, found := a.get([]byte(key)); !found || !bytes.Equal(a.key(a.settled[i]), []byte(key)) || string(c.value) != newest[key] {
			t.Fatalf("key %d, %x, is out of place or stale", i, key)
		}
	}
}
