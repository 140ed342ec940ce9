version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocritic:
      disabled-checks:
        - appendAssign # buffers are grown through a local, then stored back
    misspell:
      ignore-rules:
        - mosquitto
    testifylint:
      disable:
        - encoded-compare # the order of a result's columns is part of what is tested
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/weirsql/weir

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
