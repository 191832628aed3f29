package main

import (
	"fmt"
	"slices"
)

// runs has one figure for each run.
type runs []float64

func (r runs) median() float64 { return slices.Sorted(slices.Values(r))[len(r)/2] }

// over divides each run's figure by that of the same run of a peer.
func (r runs) over(peer runs) (ratios runs) {
	for i, figure := range r {
		ratios = append(ratios, figure/peer[i])
	}
	return ratios
}

func (r runs) format(u unit) string {
	return fmt.Sprintf("%s (%.2f to %.2f)", u.format(r.median()), slices.Min(r), slices.Max(r))
}

func (r *report) medianAtLeast(what string, u unit, figures runs, target float64) {
	r.judge(what, figures.format(u), "at least "+u.format(target), figures.median() >= target)
}

func (r *report) medianUnder(what string, u unit, figures runs, target float64) {
	r.judge(what, figures.format(u), "under "+u.format(target), figures.median() < target)
}
