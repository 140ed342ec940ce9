version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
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
    # Imports point one way: cmd, then all, then components, sources, sinks and tables, then rulehost, stream and engine.
    # Tests may reach further, except the engine's. The longest prefix that matches an import decides.
    depguard:
      rules:
        # The engine runs without RuleGo.
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**"]
          allow:
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/rawjson
            - github.com/weirsql/weir/internal/suggest
            - github.com/weirsql/weir/internal/vector
          deny:
            - {pkg: github.com/weirsql/weir, desc: the engine is the lowest layer}
            - {pkg: github.com/rulego/rulego, desc: the engine knows nothing of RuleGo}
        # So does the runtime.
        stream:
          list-mode: lax
          files: ["${base-path}/internal/stream/**"]
          deny:
            - {pkg: github.com/weirsql/weir/internal/rulehost, desc: it lies above the runtime}
            - {pkg: github.com/rulego/rulego, desc: the runtime knows nothing of RuleGo}
        # What the layers above share.
        shared:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow:
            - github.com/weirsql/weir/components/metrics
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/
          deny:
            - {pkg: github.com/weirsql/weir, desc: shared code lies under the nodes and the connectors}
        # A node links no source or table that its user did not import.
        nodes:
          list-mode: lax
          files: ["${base-path}/components/**", "!$test"]
          allow:
            - github.com/weirsql/weir/components/
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/
          deny:
            - {pkg: github.com/weirsql/weir, desc: a node imports only nodes and what lies under them}
        # A source links neither a node nor another source.
        sources:
          list-mode: lax
          files: ["${base-path}/sources/**", "!$test"]
          allow:
            - github.com/weirsql/weir/components/metrics
            - github.com/weirsql/weir/components/streampublish # the memory source is of no use without it
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/
            - github.com/weirsql/weir/sources/internal/
          deny:
            - {pkg: github.com/weirsql/weir, desc: a source imports only the shared loop and what lies under it}
        # Nor does a sink.
        sinks:
          list-mode: lax
          files: ["${base-path}/sinks/**", "!$test"]
          allow:
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/
            - github.com/weirsql/weir/sinks/internal/
          deny:
            - {pkg: github.com/weirsql/weir, desc: a sink imports only the shared loop and what lies under it}
        # Nor does a table.
        tables:
          list-mode: lax
          files: ["${base-path}/tables/**", "!$test"]
          allow:
            - github.com/weirsql/weir/components/tablesource
            - github.com/weirsql/weir/engine
            - github.com/weirsql/weir/internal/
          deny:
            - {pkg: github.com/weirsql/weir, desc: a table imports only what lies under the nodes}
        # A host that imports only these gets the SQL nodes and no connector.
        root:
          list-mode: lax
          files: ["${base-path}/*.go", "${base-path}/weirprom/**", "!$test"]
          deny:
            - {pkg: github.com/weirsql/weir/all, desc: it links a connector}
            - {pkg: github.com/weirsql/weir/host, desc: it links a server}
            - {pkg: github.com/weirsql/weir/sinks, desc: it links a connector}
            - {pkg: github.com/weirsql/weir/sources, desc: it links a connector}
            - {pkg: github.com/weirsql/weir/tables, desc: it links a connector}
            - {pkg: github.com/weirsql/weir/components/streaminto, desc: it links a connector}
        # eKuiper's layer lies above the host, and under the command.
        ekuiper:
          list-mode: lax
          files: ["${base-path}/ekuiper/**", "!$test"]
          deny:
            - {pkg: github.com/weirsql/weir/all, desc: the program chooses what is linked}
            - {pkg: github.com/weirsql/weir/cmd, desc: the command lies above it}
        host:
          list-mode: lax
          files: ["${base-path}/host/**", "${base-path}/all/**", "${base-path}/*.go", "${base-path}/weirprom/**", "!$test"]
          deny:
            - {pkg: github.com/weirsql/weir/ekuiper, desc: it lies above the host}
        # Test helpers stay out of what is shipped.
        product:
          list-mode: lax
          files: ["$all", "!$test", "!**/testchain/*", "!**/testserver/**", "!**/sourcetest/*", "!**/sinktest/*"]
          deny:
            - {pkg: github.com/stretchr/testify, desc: it is for tests}
            - {pkg: github.com/weirsql/weir/internal/test, desc: it is for tests}
            - {pkg: github.com/weirsql/weir/sources/internal/sourcetest, desc: it is for tests}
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
    rules:
      # The API's errors are eKuiper's sentences, which its clients match.
      - {path: '^ekuiper/(internal/registry/)?[^/]+\.go$', linters: [staticcheck], text: ST1005}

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
