VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FUZZTIME ?= 10s

# The profile is not named default.pgo, or each test of cmd/server would rebuild every library with it.
BUILD = CGO_ENABLED=0 go build -trimpath -pgo cmd/server/cpu.pgo -ldflags '-s -w -X main.version=$(VERSION)'
STRIPE_MOCK_VERSION = v0.208.0
STRIPE_MOCK = $(CURDIR)/bin/stripe-mock-$(STRIPE_MOCK_VERSION)/stripe-mock

# $(call optional,PROGRAMS,WHAT) says which tests are skipped for want of a program.
optional = for p in $(1); do command -v $$p >/dev/null && exit; done; echo "Skipped: $(2), as $(firstword $(1)) is not on the PATH."

.PHONY: help run build test lint generate check-generated conformance faults bench fuzz dist install

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

run: build ## start payonce dev, with its data in .payonce/ (ARGS= adds flags)
	@exec bin/payonce dev --data .payonce $(ARGS)

build: ## build bin/payonce
	$(BUILD) -o bin/payonce ./cmd/server

test: ## run the tests, which start their own PostgreSQL (RACE=1 adds the race detector)
	go test $(if $(filter 1,$(RACE)),-race) -timeout 30m ./...
	@$(call optional,chromium chromium-browser google-chrome,the console's browser tests)
	@$(call optional,pgbouncer /usr/sbin/pgbouncer,the connection pooler test)
	@$(call optional,promtool,the alert rule tests)

lint: ## run go vet and golangci-lint v2 on both modules
	go vet -tags conformance ./...
	golangci-lint run ./...
	cd bench && go vet ./... && golangci-lint run ./...

generate: ## regenerate code from api/openapi.yaml
	go generate ./...

# It compares before with after, so that uncommitted work does not count as stale.
check-generated: ## fail if generating changes any file
	@sums() { git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null; }; \
	before=$$(sums); go generate ./... || exit; \
	test "$$before" = "$$(sums)" || { echo "Generated code was stale; commit the new files:"; git status --short; exit 1; }

conformance: ## check the adapters against stripe-mock and Adyen's OpenAPI files (SPECS= their folder)
	@test -d "$(SPECS)" || { echo "Set SPECS to the folder with adyen-CheckoutService-v72.json and adyen-Webhooks-v1.json."; exit 1; }
	test -x "$(STRIPE_MOCK)" || GOBIN="$$(dirname "$(STRIPE_MOCK)")" go install github.com/stripe/stripe-mock@$(STRIPE_MOCK_VERSION)
	PAYONCE_SPECS="$$(cd "$(SPECS)" && pwd)" PAYONCE_STRIPE_MOCK="$(STRIPE_MOCK)" go test -count=1 -tags conformance ./internal/provider/...

faults: build ## run the fault harness (ARGS= adds flags)
	go run ./faults -binary bin/payonce $(ARGS)

bench: build ## compare with DBOS and River (ARGS=-help lists the other scenarios)
	cd bench && CGO_ENABLED=0 go build -trimpath -o ../bin/bench .
	bin/bench -binary bin/payonce $(ARGS)

fuzz: ## run each fuzz target for FUZZTIME
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "$$file: $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$(dirname $$file); \
		done; \
	done

dist: ## build release archives and their checksums in dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=payonce_$(VERSION)_$${os}_$$arch; \
		echo "dist/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/payonce ./cmd/server; \
		cp -R $(wildcard README.md CHANGELOG.md LICENSE) docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > SHA256SUMS

install: build ## install payonce in PREFIX/bin (/usr/local for root, else ~/.local)
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/payonce "$(DESTDIR)$(PREFIX)/bin/payonce"
