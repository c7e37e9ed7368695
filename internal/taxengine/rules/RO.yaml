# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 17.5}
  - {from: 2024-01-12, rate: 19.5}
