package: wire
output: wire.gen.go
generate:
  models: true
  echo-server: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
