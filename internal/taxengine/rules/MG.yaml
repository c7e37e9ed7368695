# Example rules, not confirmed against an official source.
icms:
  - {from: 2018-01-01, rate: 18}

st:
  - {from: 2018-01-01, ncm: "1701", mva: 15, reduction: 61.11}  # sugar
  - {from: 2018-01-01, ncm: "1904", mva: 40}                    # breakfast cereals
