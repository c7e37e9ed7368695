backends:
  retail:
    kind: sql
    url: ${RETAIL_URL:-postgres://localhost/retail}
  tax:
    url: ${TAX_URL:-http://127.0.0.1:9001}

rtil:
  CALC_TAX: {flow: calc-tax, load_step: load}

flows:
  calc-tax:
    id: .invocationKey # a repeated call gets the first one's outcome
    on_failure: return
    deadline: 150s
    steps:
      - name: load
        backend: retail
        statement: |
          SELECT origin, destination, issued AS date,
                 (SELECT json_agg(json_build_object('id', line::text, 'quantity', quantity, 'unit_price', unit_price) ORDER BY line)
                  FROM tax_request_lines WHERE request = r.key) AS items
          FROM tax_requests r WHERE key = @key
        params: {key: .invocationKey}
        ok_if: length == 1
      - name: tax
        backend: tax
        path: /calculate
        body: '$steps.load[0] + {document: $key}'
        ok_if: .status == "active"
        compensate:
          path: /cancel
          body: '{document: $key}'
          runbook: Find the document in the tax engine's GET /documents, and cancel it with POST /cancel.
      - name: store
        backend: retail
        statement: INSERT INTO tax_results (request, document, total, items) VALUES (@key, @document, @total, @items)
        params:
          key: .invocationKey
          document: $steps.tax.document
          total: $steps.tax.total
          items: $steps.tax.items
        # Without this, a write whose answer is lost would leave the tax in effect, and the message in the inbox.
        compensate:
          statement: DELETE FROM tax_results WHERE document = @document
          params: {document: $steps.tax.document}
          runbook: Delete the request's row from tax_results.
