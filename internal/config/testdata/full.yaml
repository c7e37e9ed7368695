pools:
  slow: {workers: 4}
backends:
  tax:
    kind: http
    url: http://127.0.0.1:9001
    on_status: {400: fail, 403: halt, 4xx: retry}
    max_calls: 16
    rate: 100/s
  erp: {url: "http://127.0.0.1:9002", timeout: 10s}
flows:
  orders:
    split: .orders[]
    id: .orderNr
    group: .customer
    order: {by: .orderNr, mode: sequence, start: 9007199254740993}
    max_groups: 10
    deadline: 3m
    result: $steps.tax
    arrays: [det]
    keep_headers: [X-Store]
    steps:
      - name: tax
        backend: tax
        when: .quantity > 0
        path: /documents/\($key)
        body: '{document: $key, order: .}'
        headers: {x-store: .store}
        query: {mode: '"final"'}
        ok_if: .total != null
        classify: 'if .body.code == "Busy" then "retry" else null end'
        compensate:
          method: delete
          path: /documents/\($steps.tax.id)
          on_status: {404: ok}
          runbook: Remove the document from the engine's history.
      - name: erp
        backend: erp
        pool: slow
        repeatable: false
  invoices:
    order: {by: .number, mode: window}
    deadline: 40s
    steps: [{name: tax, backend: tax}]
