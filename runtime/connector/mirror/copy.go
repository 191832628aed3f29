package mirror

import (
	"fmt"
	"time"
)

// A copy is made by tasks, each on a connection of its own.
const (
	// CopyConnections tasks read at a time. Up to HeldTasks are under way, counting those that wait for the stream.
	CopyConnections = 3
	HeldTasks       = 6
	// LongestIdleConnection is when one without a task is closed.
	LongestIdleConnection = 5 * time.Second
	// RetryDelay is the pause after a task has met an Obstacle.
	RetryDelay = 100 * time.Millisecond

	obstacleNoteAfter = 10 * time.Second
)

// Obstacle is the error of a task that should be tried again. It names what the copy is waiting for. The zero Obstacle is none.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// AppendNote adds a note for the source's status, if a table's copy has waited long enough to be worth one.
func (o Obstacle) AppendNote(notes []string, table string, since, now time.Time) []string {
	if o == "" || since.IsZero() || now.Sub(since) < obstacleNoteAfter {
		return notes
	}
	return append(notes, fmt.Sprintf("the copy of %s is waiting for %s", table, o))
}
