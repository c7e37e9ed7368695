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

  lint:
    desc: Check formatting, go vet and the linters; needs golangci-lint 2.15
    cmds:
      - go vet ./...
      - golangci-lint run ./...

  bench:
    desc: Run the benchmarks
    cmds:
      - go test -run '^$' -bench . {{.CLI_ARGS}} ./...

  demo:
    desc: Tell the whole story, with nothing to prepare
    cmds:
      - go run ./cmd/millrace demo {{.CLI_ARGS}}
