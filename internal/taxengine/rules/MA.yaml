# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 18}
  - {from: 2023-04-01, rate: 20}
  - {from: 2024-02-19, rate: 22}
  - {from: 2025-02-23, rate: 23}
