backends:
  wholesale:
    url: ${WHOLESALE_URL:-http://127.0.0.1:9002/wholesale}
  retail:
    url: ${RETAIL_URL:-http://127.0.0.1:9002/retail}

flows:
  confirmations:
    id: .Order."@number"
    group: .Order.Customer."@id"
    arrays: [Line]
    steps:
      - name: confirm
        backend:
          choose: .Order."@channel" | ascii_downcase
          among: [wholesale, retail]
        path: /confirmations
        template: |
          <?xml version="1.0" encoding="UTF-8"?>
          <c:Confirmation xmlns:c="urn:example:confirmation:1" reference="\($key)">
            <c:Order>\($id)</c:Order>
            <c:Customer id="\($group)">\(.Order.Customer."#text")</c:Customer>
            <?each .Order.Line[]?>
            <c:Item sku="\(."@sku")">
              <c:Quantity>\(.Quantity)</c:Quantity>
              <c:Amount>\((.Quantity | tonumber) * (.Price | tonumber) | fixed(2))</c:Amount>
            </c:Item>
            <?end?>
            <?if .Order.Note?>
            <c:Note>\(.Order.Note)</c:Note>
            <?end?>
          </c:Confirmation>
        # A receiver may answer 200 with <Receipt status="refused">. Any other reply will do.
        ok_if: (try .Receipt."@status" // null) != "refused"
        compensate:
          path: /withdrawals
          template: <c:Withdrawal xmlns:c="urn:example:confirmation:1" reference="\($key)"/>
