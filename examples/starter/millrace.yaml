# Check changes with `millrace check`, and see their effect with `millrace try orders FILE`.
# A running hub takes them up on SIGHUP.

backends:
  erp:
    url: ${ERP_URL:-http://127.0.0.1:9002}   # `millrace demo erp` listens here
    # headers: {Authorization: "Bearer ${ERP_TOKEN}"}

flows:
  orders:              # POST /v1/flows/orders/messages
    id: .orderNr       # an order that is sent twice is delivered once
    group: .customer   # a customer's orders go one at a time, in order of arrival
    # order: {by: .orderNr, mode: sequence}   # or 1, 2, 3, however they arrive
    steps:
      - name: deliver
        backend: erp
        path: /orders
        # Without a body, the document goes as it came. Expressions are jq.
        # body: '{number: .orderNr, buyer: .customer}'
