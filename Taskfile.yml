version: "3"

tasks:
  build:
    desc: Build the hub into bin/millrace
    cmds:
      - go build -o bin/millrace ./cmd/millrace

  test:
    desc: Run the tests; add flags after --, as in task test -- -race
    cmds:
      - go test {{.CLI_ARGS}} ./...

  fuzz:
    desc: Run each fuzz target in turn; say how long or which, as in task fuzz TIME=1m ONLY=XML
    cmds:
      - |
        git grep --only-matching '^func Fuzz[A-Za-z]*' -- '*_test.go' | grep '{{.ONLY | default "Fuzz"}}' | tr ':' ' ' | while read -r file _ target; do
          echo "$target"
          go test "./${file%/*}" -run '^$' -fuzz "^$target\$" -fuzztime '{{.TIME | default "20000x"}}' {{.CLI_ARGS}} || exit 1
        done

  lint:
    desc: Check formatting, go vet and the linters; needs golangci-lint 2.15
    cmds:
      - go vet ./...
      - golangci-lint run ./...
      - cd cmd/bench && go vet ./... && golangci-lint run ./...

  bench:
    desc: Race the peers and measure the hub at size, for about an hour; name some after --, as in task bench -- single bulk
    dir: cmd/bench
    cmds:
      - go run . {{.CLI_ARGS}}

  chaos:
    desc: Run three nodes and a replicated PostgreSQL under faults; change the run after --, as in task chaos -- -seed 7 -messages 50000
    cmds:
      - go test -v -count 1 -timeout 0 ./internal/stories/chaos -args -faults 208 -messages 1000000 -gap 2500ms {{.CLI_ARGS}}

  demo:
    desc: Tell the whole story, with nothing to prepare
    cmds:
      - go run ./cmd/millrace demo {{.CLI_ARGS}}

  release:
    desc: Build archives and checksums in dist/; set VERSION, or limit them as in task release TARGETS=linux/amd64
    env:
      VERSION: "{{.VERSION}}"
      TARGETS: "{{.TARGETS}}"
    cmds:
      - deploy/release
