package local_test

import (
	"testing"

	"freshet.dev/freshet/runtime/bucket/buckettest"
)

// More workers also make each one's share of the memory smaller, which by itself restarts a flow at once.
func TestMoreWorkersLoadTheStateBeforeTheyTakeOver(t *testing.T) {
	pg, f := openShop(t, 1000, job("copy", allItems))
	f.ExpectEqual(pg, "copy", allItems)
	released := make(chan struct{})
	f.Bucket.SetHook(buckettest.Hold(buckettest.ReadAt, released))
	f.Apply(job("copy", allItems, "workers: {replicas: 4}"))
	f.Eventually("the job stays where it is while the others load", func() bool {
		v := f.Version()
		flow := v.Flows[v.Objects["copy"].Serving]
		return flow.Next != nil && len(flow.Attempt.Workers()) == 1
	})
	close(released)
	f.Await("SELECT workers FROM freshet.jobs", "4")
	f.ExpectEqual(pg, "copy", allItems)
}
