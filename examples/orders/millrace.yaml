backends:
  tax:
    url: ${TAX_URL:-http://127.0.0.1:9001}
  erp:
    url: ${ERP_URL:-http://127.0.0.1:9002}
    # Quicker than the defaults, so that an outage is over while you watch.
    suspend: {after: 2, wait: 1s, max_wait: 5s}

flows:
  orders:
    id: .orderNr
    group: .customer
    order:
      by: .orderNr
      mode: sequence
    steps:
      - name: tax
        backend: tax
        path: /calculate
        body: |
          {
            document: $key,
            origin: "SP",
            destination: .state,
            items: [{id: .product, quantity, unit_price: .price}]
          }
        ok_if: .status == "active"
        compensate:
          path: /cancel
          body: '{document: $key}'
          runbook: Find the document in the tax engine's GET /documents, and cancel it with POST /cancel.
      - name: erp
        backend: erp
        path: /orders
        body: '{order: ., taxes: ($steps.tax | {document, total})}'
