# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 18}
  - {from: 2024-01-01, rate: 20}
