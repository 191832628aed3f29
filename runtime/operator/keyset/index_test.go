package keyset

import (
	"math/rand/v2"
	"testing"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Few hashes make long clusters, and these wrap around the table's end.
	for _, hashes := range []uint32{1, 7, 1000} {
		var index Index
		present := map[int32]bool{}
		for range 20_000 {
			id := random.Int32N(200)
			hash := uint32(id)%hashes - 3
			if found := index.Find(hash, func(other int32) bool { return other == id }); (found == id) != present[id] {
				t.Fatalf("%d hashes: found %d for %d, which is present: %v", hashes, found, id, present[id])
			}
			if present[id] = !present[id]; present[id] {
				index.Add(hash, id)
			} else {
				index.Remove(hash, id)
			}
		}
	}
}
