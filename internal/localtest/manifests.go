package localtest

import (
	"fmt"
	"strings"
)

// Manifest is one resource as YAML. Names are unique among all kinds.
type Manifest struct{ name, text string }

// Resource returns a manifest whose spec has the given fields, each as "key: value" in YAML's flow style.
func Resource(kind, name string, fields ...string) Manifest {
	return Manifest{name, fmt.Sprintf("apiVersion: freshet.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n",
		kind, name, strings.Join(fields, ", "))}
}

// Documents returns manifests as they are written, under one name.
func Documents(name, text string) Manifest { return Manifest{name, text} }

// Source returns the Source db, which reads all the tables of a PostgreSQL.
func Source(url string, fields ...string) Manifest {
	return Resource("Source", "db", append(fields, fmt.Sprintf(`postgres: {url: %q, tables: [{name: "*"}]}`, url))...)
}

// Job returns a StreamingJob.
func Job(name, sql string, fields ...string) Manifest {
	return Resource("StreamingJob", name, append(fields, fmt.Sprintf("sql: %q", sql))...)
}

// Backfill returns a user's Backfill.
func Backfill(name, kind, target string, fields ...string) Manifest {
	return Resource("Backfill", name, append(fields, fmt.Sprintf("targetRef: {kind: %s, name: %s}", kind, target))...)
}

// Secret returns a Secret with one key.
func Secret(name, key, value string) Manifest {
	return Manifest{name, fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s: %q}\n", name, key, value)}
}
