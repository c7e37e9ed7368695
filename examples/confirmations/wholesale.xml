<?xml version="1.0" encoding="UTF-8"?>
<Order xmlns="urn:example:order:1" number="00417" channel="Wholesale">
  <Customer id="C-12">Brandão &amp; Filhos</Customer>
  <Line sku="TEA-250"><Quantity>3</Quantity><Price>19.90</Price></Line>
  <Line sku="CUP-01"><Quantity>12</Quantity><Price>0.10</Price></Line>
  <Note>Pallets &lt; 1.2 m</Note>
</Order>
