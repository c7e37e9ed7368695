backends:
  tax:
    url: ${TAX_URL:-http://127.0.0.1:9001}
  erp:
    url: ${ERP_URL:-http://127.0.0.1:9002}

flows:
  invoices:
    arrays: [det]
    # An authorised invoice is wrapped in <nfeProc>; otherwise the root is <NFe>.
    id: '(.nfeProc // .).NFe.infNFe["@Id"] | ltrimstr("NFe")'
    group: (.nfeProc // .).NFe.infNFe.emit | .CNPJ // .CPF
    order:
      by: (.nfeProc // .).NFe.infNFe.ide.nNF
      mode: window
      window: 3s
    steps:
      - name: tax
        backend: tax
        path: /calculate
        body: |
          # Each tax holds one element, named after its treatment: ICMS00, PISAliq, PISNT.
          def treatment: first((. // {})[]) // {};

          def unmapped($what): error("item \(.["@nItem"]) has \($what), which this flow does not map");

          def checked:
            (.imposto.ICMS // {} | keys[0]) as $group
            | if ($group | IN("ICMS00", "ICMS10", "ICMS20", "ICMS40", "ICMS60", "ICMS70",
                              "ICMSSN101", "ICMSSN102", "ICMSSN500") | not)
              then unmapped($group // "no ICMS")
              elif (.imposto.ICMS[$group].modBCST // "4") != "4"
              then unmapped("an ST base from a price list")
              elif .imposto | .IPI.IPITrib.vUnid // (.PIS, .COFINS | treatment.vAliqProd) // false
              then unmapped("a tax per unit")
              else . end;

          def effective($rate): .gRed.pAliqEfet // .[$rate] // 0 | tonumber;

          # A rate that the invoice leaves out is sent as 0, so that no rule of the engine fills it in.
          def rates:
            (.ICMS | treatment) as $icms
            | .IBSCBS.gIBSCBS as $reform
            | {
                icms: ($icms.pICMS // 0),
                icms_reduction: ($icms.pRedBC // 0),
                st: ($icms.pICMSST // 0),
                st_reduction: ($icms.pRedBCST // 0),
                mva: ($icms.pMVAST // 0),
                ipi: (.IPI.IPITrib.pIPI // 0),
                pis: (.PIS | treatment.pPIS // 0),
                cofins: (.COFINS | treatment.pCOFINS // 0),
                cbs: ($reform.gCBS | effective("pCBS")),
                ibs: (($reform.gIBSUF | effective("pIBSUF")) + ($reform.gIBSMun | effective("pIBSMun")))
              };

          (.nfeProc // .).NFe.infNFe
          | {
              document: $key,
              date: .ide.dhEmi[:10],
              origin: .emit.enderEmit.UF,
              destination: .dest.enderDest.UF,
              final_consumer: (.ide.indFinal == "1"),
              skip_difal: true,
              items: [
                .det[] | checked | {
                  id: .["@nItem"],
                  amount: .prod.vProd,
                  freight: .prod.vFrete,
                  insurance: .prod.vSeg,
                  other: .prod.vOutro,
                  discount: .prod.vDesc,
                  rates: (.imposto | rates)
                }
              ]
            }
        ok_if: .status == "active" and .total != null
        compensate:
          path: /cancel
          body: '{document: $key}'
          runbook: Find the document in the tax engine's GET /documents, and cancel it with POST /cancel.
      # With no body, the invoice goes on byte for byte, so its signature still verifies.
      - name: erp
        backend: erp
        path: /invoices
        headers:
          X-Tax-Document: $steps.tax.document
          X-Tax-Total: $steps.tax.total | fixed(2)
