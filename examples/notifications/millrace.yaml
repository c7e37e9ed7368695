sources:
  notifications:
    kind: table
    url: ${SHOP_DATABASE:-postgres://127.0.0.1/shop}
    table: notifications
    flag: processed
    flow: notify-customer

backends:
  mail:
    kind: mail
    url: ${MAIL_URL:-smtp://127.0.0.1:2525}
    from: shop@example.com

flows:
  notify-customer:
    group: .email # so that nobody hears of a shipment before its confirmation
    on_failure: continue
    steps:
      - name: mail
        backend: mail
        to: .email
        subject: '"Order \(.order_nr) is \(.status)"'
        body: '"Dear \(.name),\n\nYour order \(.order_nr), for \(.total), is \(.status).\n"'
