SHELL := bash
.SHELLFLAGS := -euo pipefail -c

export PATH := $(shell hack/tools.sh --bin):$(PATH)

IMAGE ?= freshet:dev
VERSION ?= $(shell hack/version.sh)
STAMP = -X freshet.dev/freshet/internal/release.version=$(VERSION)
# Only the link differs from a plain build, so one build cache serves tests, programs and the image.
STATIC := -s -w -linkmode external -extldflags -static
KILLS ?= 200
SEEDS ?= 10000
RECORDS ?= 5000000
QUERIES ?= 20000
SEED ?= 1
PROGRAMS := freshet manager worker

.PHONY: build test generate lint image dist archive e2e e2e-failover e2e-kills e2e-sinks simulate fuzz fuzz-decoders fuzz-protocol chaos chaos-mysql kafka-catch-up record-release bench quickstart clean help

build: ## Build bin/freshet
	go build -o bin/freshet ./cmd/freshet

quickstart: build ## Run the quickstart example; it needs no server
	examples/quickstart/demo.sh

test: ## Install the servers that tests need, then run all tests but e2e
	hack/tools.sh postgres postgres-18 weed nats-server fake-gcs-server azurite-blob kube-apiserver etcd helm kafka-java pulsar-java iceberg-java apicurio-registry duckdb \
		mysql-server mariadb-server python-clients node-postgres jdbc-java promtool chromium node-browser
	go test -timeout 20m ./...
	PGTEST_VERSION=18 go test ./runtime/connector/postgres

generate: ## Regenerate deep copies, CRDs, RBAC, gRPC code and the references in docs/
	hack/tools.sh controller-gen buf protoc-gen-go protoc-gen-go-grpc
	hack/generate.sh

lint: ## Run gofmt, go vet and golangci-lint, and check the JavaScript's types
	hack/tools.sh golangci-lint node-types
	hack/check-js.sh
	@unformatted=$$(gofmt -l .); [[ -z $$unformatted ]] || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags e2e ./...
	golangci-lint run

image: ## Write the image to dist/freshet-image.tar; it needs no Docker
	go build -ldflags '$(STATIC) $(STAMP)' -o dist/bin/ $(PROGRAMS:%=./cmd/%)
	hack/image.sh dist/freshet-image.tar $(IMAGE) $(PROGRAMS:%=dist/bin/%)

dist: image archive ## Write a release to dist/: archive, image, chart, install.yaml and checksums; VERSION and IMAGE name it
	hack/tools.sh helm
	hack/dist.sh chart dist $(VERSION) $(IMAGE)
	hack/dist.sh checksums dist

# Not static as in the image: a static C library can crash when it loads a host's modules for users and names.
archive: ## Write only the archive, which needs no Linux
	go build -ldflags '-s -w $(STAMP)' -o dist/host/ ./cmd/freshet
	hack/dist.sh archive dist dist/host/freshet

e2e: RUN ?= TestOn
e2e: image ## Run test/e2e on a real cluster; RUN=TestOnVolume picks a scenario
	hack/tools.sh postgres weed helm kubectl
	hack/e2e.sh -test.run='$(RUN)'

e2e-failover: ## Scale, drain, partition, upgrade and replace a two-node cluster from hack/cluster.sh
	NODES=2 E2E_CLUSTER=script $(MAKE) e2e RUN=TestFailover

e2e-kills: ## Delete pods at random under load; E2E_KILLS and E2E_SEED vary it
	$(MAKE) e2e RUN=TestRandomPodKills

e2e-sinks: ## Delete pods under a job with a PostgreSQL and an Iceberg sink
	hack/tools.sh iceberg-java
	$(MAKE) e2e RUN=TestSinks

simulate: ## Run the coordinator's deterministic simulation over SEEDS seeds
	go test ./runtime/coordinator/simulation -run 'TestSeeds|TestASeed' -seeds=$(SEEDS) -timeout=30m

fuzz: ## Compare QUERIES generated queries with PostgreSQL, as jobs and as reads; SEED varies them
	hack/tools.sh postgres
	go test -count=1 -timeout 2h -v ./test/sqlfuzz -run TestGenerated -queries=$(QUERIES) -seed=$(SEED)

fuzz-protocol: ## Fuzz PostgreSQL's protocol for a minute before the login, and one after
	for target in FuzzLogin FuzzSession; do go test ./runtime/gateway -run '^$$' -fuzz $$target -fuzztime 1m || exit; done

fuzz-decoders: ## Fuzz each decoder of records for a minute
	for target in format/jsonl:FuzzDecode format/csv:FuzzRead format/avro:FuzzContainer format/parquet:FuzzFile format/message:FuzzDebezium kafka:FuzzPage; do \
	  go test ./runtime/connector/$${target%:*} -run '^$$' -fuzz $${target#*:} -fuzztime 1m || exit; \
	done

chaos: ## Kill "freshet run" KILLS times under load, and compare with PostgreSQL
	hack/tools.sh postgres
	go test -tags e2e -count=1 -timeout 30m -v ./test/chaos -run TestRandomKills -kills=$(KILLS)

chaos-mysql: KILLS = 20
chaos-mysql: ## The same over MySQL and over MariaDB, with a view that joins them to PostgreSQL
	hack/tools.sh postgres mysql-server mariadb-server
	go test -tags e2e -count=1 -timeout 30m -v ./test/chaos -run TestMySQL -kills=$(KILLS)

kafka-catch-up: ## Add a job over RECORDS old Kafka records, under load and kills
	hack/tools.sh kafka-java
	go test -count=1 -timeout 30m ./runtime/connector/kafka -run TestAJobCatchesUp -old-records=$(RECORDS)

record-release: ## Add what this version stores to test/upgrade, under the name VERSION
	go test -tags e2e -count=1 ./test/upgrade -run TestRecord -archive=$(VERSION)

bench: ## Print the benchmark figures
	hack/tools.sh postgres mysql-server kafka-java pulsar-java debezium-java
	go run ./bench

clean: ## Remove what was built
	rm -rf bin dist

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 14
