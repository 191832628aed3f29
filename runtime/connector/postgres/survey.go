package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"freshet.dev/freshet/runtime/connector"
	"freshet.dev/freshet/runtime/connector/mirror"
)

const (
	lockedTable     mirror.Obstacle = "a lock that another session holds on it"
	noConnection    mirror.Obstacle = "a free connection; raise max_connections or the role's connection limit"
	earlyWriters    mirror.Obstacle = "transactions that wrote to it before it was published; end them (see pg_locks)"
	invisibleCommit mirror.Obstacle = "a commit to become visible; check that the synchronous standbys answer"
)

// A task looks this often, and this long apart, for a snapshot that sees all that the stream has passed.
const (
	snapshotTries = 10
	snapshotDelay = 10 * time.Millisecond
)

// joinTask makes an output follow the stream. That waits until the stream has reached the present, where its rows
// have the output's columns, and for writers that began before the table was published, whose changes it lacks.
func (c *copier) joinTask(o *output) *task {
	t, published := &task{}, o.copy.published
	var writers []string
	t.run = func(ctx context.Context, s *session) (err error) {
		if !published {
			if writers, err = writersOf(ctx, s, o.upstream); err != nil {
				return err
			}
		}
		t.horizon, err = s.horizon(ctx)
		return err
	}
	t.land = func() error {
		if o.copy.writers != nil {
			writers = slices.DeleteFunc(writers, func(writer string) bool { return !slices.Contains(o.copy.writers, writer) })
		}
		if o.copy.writers = writers; len(writers) > 0 {
			return earlyWriters
		}
		o.progress.Membership = o.upstream.Membership
		return nil
	}
	return t
}

// writersOf lists the transactions that may have changed a table's rows. They keep their locks until they are visible.
func writersOf(ctx context.Context, s *session, table *catalogTable) ([]string, error) {
	row, err := s.exec(ctx, `SELECT string_agg(virtualtransaction, ' ') FROM pg_locks
		WHERE granted AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock', 'ShareLock', 'SIReadLock')
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
			AND relation IN (`+partsOf(oidLiteral(table.OID))+")")
	if err != nil {
		return nil, err
	}
	return strings.Fields(row[0]), nil
}

func oidLiteral(id oid) string { return fmt.Sprintf("'%d'::oid", id) }

// begin opens a task's transaction, and returns what identifies the table's heap files. The lock comes before the
// snapshot, because a rewritten table looks empty to older ones.
func (c *copier) begin(ctx context.Context, s *session, t *task) (files string, err error) {
	table := t.output.upstream
	sql := fmt.Sprintf(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK TABLE %s IN ACCESS SHARE MODE NOWAIT;
		SELECT pg_current_snapshot(), %s::regclass::oid = %s,
			(SELECT md5(array_agg(relfilenode ORDER BY oid)::text) FROM pg_class WHERE oid = ANY (ARRAY(%s)))`,
		table.target(), quoteLiteral(table.Parts[0].quoted()), oidLiteral(table.OID), partsOf(oidLiteral(table.OID)))
	for try := 1; ; try++ {
		row, err := s.exec(ctx, sql)
		if sqlState(err) == codeLockNotAvailable {
			return "", rollBack(ctx, s, lockedTable)
		}
		if err != nil {
			return "", err
		}
		if row[1] != "t" {
			return "", connector.ErrTablesChanged
		}
		if t.snapshot, err = parseSnapshot(row[0]); err != nil || t.snapshot.seesAll(t.unseen) {
			return row[2], err
		}
		if try == snapshotTries {
			return "", rollBack(ctx, s, invisibleCommit)
		}
		if err := rollBack(ctx, s, c.source.sleep(ctx, snapshotDelay)); err != nil {
			return "", err
		}
	}
}

// rollBack ends the session's transaction, and returns outcome if that worked.
func rollBack(ctx context.Context, s *session, outcome error) error {
	if _, err := s.exec(ctx, "ROLLBACK"); err != nil {
		return err
	}
	return outcome
}

// survey is the size of a table. A partitioned one is read as if its partitions lay side by side, page for page.
type survey struct {
	// Pages is the length of the longest heap, and AllPages the sum of all.
	Pages, AllPages int64
	// Bytes includes TOAST.
	Bytes int64
	// Analyzed is the planner's count of rows, if it has one.
	Analyzed float64
	// SampleRows lie in the first pages of each heap, which are SamplePages in all.
	SampleRows, SamplePages int64
}

const sampledPages = 16

func surveyTable(ctx context.Context, s *session, table *catalogTable) (*survey, error) {
	if _, err := s.exec(ctx, "SET LOCAL enable_seqscan = off"); err != nil {
		return nil, err
	}
	return queryOne[survey](ctx, s, fmt.Sprintf(`
		SELECT max(pages) AS pages, sum(pages) AS allpages, sum(pg_table_size(oid)) AS bytes,
			CASE WHEN bool_and(pages = 0 OR reltuples > 0 AND relpages > 0) THEN sum(reltuples / greatest(relpages, 1) * pages) END AS analyzed,
			(SELECT count(*) FROM %[1]s WHERE ctid < '(%[2]d,0)') AS samplerows, sum(least(pages, %[2]d)) AS samplepages
		FROM pg_class, LATERAL (SELECT pg_relation_size(oid) / current_setting('block_size')::int8 AS pages) size
		WHERE oid = ANY (ARRAY(%[3]s))`, table.target(), sampledPages, partsOf(oidLiteral(table.OID))))
}

func (s *survey) rows() int64 {
	switch {
	case s.SamplePages == s.AllPages:
		return s.SampleRows
	case s.Analyzed > 0:
		return int64(s.Analyzed)
	}
	return s.SampleRows * s.AllPages / s.SamplePages
}

// surveyTask measures the table. Rows that come to lie beyond its present end will be in the stream. It lands
// only once the stream has passed whatever shrank the table, because an empty one is complete at once.
func (c *copier) surveyTask(o *output) *task {
	t := &task{}
	var files string
	var size *survey
	t.run = func(ctx context.Context, s *session) (err error) {
		if files, err = c.begin(ctx, s, t); err != nil {
			return err
		}
		if size, err = surveyTable(ctx, s, o.upstream); err == nil {
			return t.finish(ctx, s)
		}
		return rollBack(ctx, s, err)
	}
	t.land = func() error {
		o.copy.estimate = estimate{
			rowsPerPage: int(max(size.SampleRows/max(min(size.Pages, sampledPages), 1), size.rows()/max(size.Pages, 1), 1)),
			rowBytes:    int(max(size.Bytes/max(size.rows(), 1), 1)),
			gapKeys:     mostGapKeys,
		}
		if p := o.progress; p.Files != files {
			p.Files, p.Todo, p.RowsDone, p.RowsTotal = files, nil, 0, size.rows()
			if o.Schema.Keyed && size.Pages > 0 {
				p.Todo = []span{{Hi: tidAt(size.Pages, 0)}}
			}
		}
		return nil
	}
	return t
}
