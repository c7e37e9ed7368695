<?xml version="1.0" encoding="UTF-8"?>
<Order xmlns="urn:example:order:1" number="00418" channel="Retail">
  <Customer id="C-31">Lucia</Customer>
  <Line sku="TEA-250"><Quantity>1</Quantity><Price>19.90</Price></Line>
</Order>
