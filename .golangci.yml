version: "2"

run:
  tests: true

formatters:
  enable:
    - gofmt

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - misspell
    - nolintlint
    - unconvert

  exclusions:
    presets:
      - std-error-handling # Close, Flush, fmt.Fprint and os.Remove may go unchecked

  settings:
    exhaustive:
      default-signifies-exhaustive: true

    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports run one way: cmd -> handlers -> projections -> outbox -> domain.
    # A file must pass every rule that names it. In a rule, the longest matching prefix decides.
    depguard:
      rules:
        domain:
          list-mode: lax
          files: ["${base-path}/domain/**", "!$test"]
          deny:
            - {pkg: millrace/, desc: domain imports nothing of ours}
            - {pkg: database/, desc: domain does no I/O}
            - {pkg: io/fs, desc: domain does no I/O}
            - {pkg: io/ioutil, desc: domain does no I/O}
            - {pkg: log, desc: domain does no I/O}
            - {pkg: net, desc: domain does no I/O}
            - {pkg: os, desc: domain does no I/O}
            - {pkg: syscall, desc: domain does no I/O}
            - {pkg: github.com/jackc/, desc: domain does no I/O}
            - {pkg: github.com/ThreeDotsLabs/, desc: domain does no I/O}
            - {pkg: go.opentelemetry.io/, desc: domain does no I/O}
        migrations:
          list-mode: lax
          files: ["${base-path}/migrations/**", "!$test"]
          deny:
            - {pkg: millrace/, desc: migrations imports nothing of ours}
        outbox:
          list-mode: lax
          files: ["${base-path}/outbox/**"]
          deny:
            - {pkg: millrace/projections, desc: outbox is below projections}
            - {pkg: millrace/handlers, desc: outbox is below handlers}
        projections:
          list-mode: lax
          files: ["${base-path}/projections/**", "${base-path}/observability/traces/**"]
          deny:
            - {pkg: millrace/handlers, desc: readers of the log are below handlers}
        internal:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/demo/**"
            - "!${base-path}/internal/hubtest/**"
            - "!$test"
          allow: [millrace/domain, millrace/internal/]
          deny:
            - {pkg: millrace/, desc: internal packages import only domain and each other}
        witness:
          list-mode: lax
          files: ["${base-path}/internal/witness/**"]
          deny:
            - {pkg: millrace/, desc: the witness shares no code with the hub that it judges}
        wiring:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/cmd/**"
            - "!${base-path}/observability/**"
            - "!${base-path}/internal/demo/**"
            - "!${base-path}/internal/hubtest/**"
          deny:
            - {pkg: millrace/cmd, desc: nothing imports cmd}
            - {pkg: millrace/observability, desc: only cmd imports observability}
        hub:
          list-mode: lax
          files:
            - "${base-path}/handlers/**"
            - "${base-path}/observability/**"
            - "${base-path}/outbox/**"
            - "${base-path}/projections/**"
            - "!$test"
          deny:
            - {pkg: flag, desc: only cmd reads flags}
            - {pkg: github.com/spf13/, desc: only cmd reads flags}
            - {pkg: millrace/internal/tax, desc: the hub reaches the tax engine over HTTP}
        test-helpers:
          list-mode: lax
          files: [$all, "!$test", "!${base-path}/internal/*test/**"]
          deny:
            - {pkg: millrace/internal/hubtest, desc: only tests import test helpers}
            - {pkg: millrace/internal/pgtest, desc: only tests import test helpers}
