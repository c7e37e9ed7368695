# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 17}
  - {from: 2024-04-01, rate: 19}
