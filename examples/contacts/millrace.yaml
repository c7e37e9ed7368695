sources:
  contacts:
    kind: sftp
    url: ${SFTP_URL:-sftp://hub@127.0.0.1:2222/outgoing}
    password: ${SFTP_PASSWORD:-change-me}
    # This fingerprint is no server's: give yours.
    host_key: ${SFTP_HOST_KEY:-SHA256:0000000000000000000000000000000000000000000}
    match: "contacts*.csv"
    poll: 1s
    flow: contacts

backends:
  crm:
    url: ${CRM_URL:-http://127.0.0.1:9003}
  mail:
    kind: mail
    url: ${SMTP_URL:-smtp://127.0.0.1:2525}
    from: hub@example.com

flows:
  contacts:
    # No id: a customer comes again whenever their details change.
    group: .customer
    # A refused row does not hold up that customer's next one.
    on_failure: continue
    steps:
      - name: store
        backend: crm
        method: PUT
        path: /customers/\(.customer)/contact
        body: '{name: .name, email: .email, phone: .phone}'

notify:
  sales:
    backend: mail
    to: [sales-data@example.com]
    max_errors: 3
    every: 15m
