# Building and testing need Go, a C compiler (for SQLite) and make.

GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

COMMANDS := ./cmd/ingest ./cmd/projector ./cmd/paystate
LDFLAGS  := -X github.com/paystate/paystate/internal/process.Version=$(VERSION)
DIST      = paystate-$(VERSION)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
SHA256    = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build demo test install dist lint soak cluster bench clean help toolchain

build: toolchain ## Write bin/ingest, bin/projector and bin/paystate
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/ $(COMMANDS)

demo: build ## Run a sample merchant
	bin/paystate demo

test: toolchain ## Run the tests
	$(GO) test -timeout 30m ./...

install: toolchain ## Put the three programs where `go install` would
	$(GO) install -ldflags '$(LDFLAGS)' $(COMMANDS)

dist: toolchain ## Write an archive and its checksum to dist/
	rm -rf dist
	$(GO) build -ldflags '-s -w $(LDFLAGS)' -o dist/$(DIST)/bin/ $(COMMANDS)
	cp -R LICENSE CHANGELOG.md README.md deploy docs dist/$(DIST)/
	find dist/$(DIST) -name '*.go' -delete
	cd dist/$(DIST) && $(SHA256) bin/* > SHA256SUMS
	cd dist && tar -czf $(DIST).tar.gz $(DIST) && rm -r $(DIST) && $(SHA256) $(DIST).tar.gz > SHA256SUMS

lint: toolchain ## Run go vet and golangci-lint
	$(GO) vet ./...
	golangci-lint run

soak: toolchain ## Run the fault suite for 200 rounds
	PAYSTATE_SOAK=200 $(GO) test -count=1 -timeout 3h -v ./e2e

cluster: build ## Run three NATS servers, two ingests and two projectors on loopback
	$(GO) build -o bin/ ./internal/cluster/cmd/localcluster github.com/nats-io/nats-server/v2
	bin/localcluster

bench: build ## Measure throughput and latency
	$(GO) run ./bench

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' Makefile

# Without cgo the SQLite driver builds as a stub that fails only at run time.
toolchain:
	@command -v $(GO) >/dev/null || { echo "Go is not on PATH: install it from https://go.dev/dl" >&2; exit 1; }
	@set -- $$($(GO) env CC); command -v "$$1" >/dev/null || { \
		echo "No C compiler ($$1) is on PATH, and SQLite needs one: install gcc or clang (Debian: apt-get install build-essential; macOS: xcode-select --install), or set CC." >&2; exit 1; }
	@test "$$($(GO) env CGO_ENABLED)" = 1 || { \
		echo "cgo is off, and SQLite needs it: run again with CGO_ENABLED=1." >&2; exit 1; }
