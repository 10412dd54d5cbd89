version: "2"

run:
  build-tags: [conformance]

linters:
  default: standard
  enable: [bodyclose, errorlint, noctx, revive]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
