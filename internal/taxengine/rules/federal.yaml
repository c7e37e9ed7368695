# Example rules, not confirmed against an official source. Rates are percentages.
interstate:
  - from: 2018-01-01
    rate: 12
    imported: 4
    routes:
      - origins: [MG, PR, RJ, RS, SC, SP]
        destinations: [AC, AL, AM, AP, BA, CE, DF, ES, GO, MA, MS, MT, PA, PB, PE, PI, RN, RO, RR, SE, TO]
        rate: 7

# Goods with no rule here pay no IPI.
ipi:
  - {from: 2018-01-01, until: 2026-12-31, ncm: "1806", rate: 5}   # chocolate
  - {from: 2018-01-01, until: 2026-12-31, ncm: "8471", rate: 15}  # computers

contributions:
  - {from: 2018-01-01, pis: 1.65, cofins: 7.6, exclude_icms: false}
  - {from: 2021-05-13, pis: 1.65, cofins: 7.6}
  # The trial rates of CBS and IBS in 2026 were offset against PIS and COFINS, so they add nothing.
  - {from: 2027-01-01, cbs: 8.7, ibs: 0.1}
