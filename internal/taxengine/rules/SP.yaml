# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 18}
  - {from: 2018-01-01, ncm: "1006", rate: 18, reduction: 61.11}  # rice
  - {from: 2018-01-01, ncm: "1104", rate: 18, reduction: 33.33}  # rolled grains
  - {from: 2018-01-01, ncm: "1904", rate: 18, reduction: 33.33}  # breakfast cereals

st:
  - {from: 2018-01-01, ncm: "1904", mva: 71.35}
