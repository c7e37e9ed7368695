<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented, unsigned, and cut down to little more than the flow reads. -->
<nfeProc xmlns="http://www.portalfiscal.inf.br/nfe" versao="4.00">
  <NFe>
    <infNFe Id="NFe35270111222333000181550010000001011007998198" versao="4.00">
      <ide><mod>55</mod><serie>1</serie><nNF>101</nNF><dhEmi>2027-01-02T09:11:00-03:00</dhEmi><indFinal>1</indFinal></ide>
      <emit><CNPJ>11222333000181</CNPJ><xNome>Moinho de Exemplo Ltda</xNome><enderEmit><UF>SP</UF></enderEmit></emit>
      <dest><xNome>Cliente de Exemplo</xNome><enderDest><UF>SP</UF></enderDest></dest>
      <det nItem="1">
        <prod><xProd>Pão de centeio</xProd><NCM>19059090</NCM><qCom>10</qCom><vUnCom>10.00</vUnCom><vProd>100.00</vProd></prod>
        <imposto>
          <ICMS><ICMS00><orig>0</orig><CST>00</CST><pICMS>18.00</pICMS></ICMS00></ICMS>
          <IBSCBS><gIBSCBS><gIBSUF><pIBSUF>0.05</pIBSUF></gIBSUF><gIBSMun><pIBSMun>0.05</pIBSMun></gIBSMun><gCBS><pCBS>8.70</pCBS></gCBS></gIBSCBS></IBSCBS>
        </imposto>
      </det>
    </infNFe>
  </NFe>
</nfeProc>
