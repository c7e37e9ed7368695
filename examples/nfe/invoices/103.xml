<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented, unsigned, and cut down to little more than the flow reads. -->
<NFe xmlns="http://www.portalfiscal.inf.br/nfe">
  <infNFe Id="NFe35270111222333000181550010000001031008156578" versao="4.00">
    <ide><mod>55</mod><serie>1</serie><nNF>103</nNF><dhEmi>2027-01-02T09:13:00-03:00</dhEmi><indFinal>0</indFinal></ide>
    <emit><CNPJ>11222333000181</CNPJ><xNome>Moinho de Exemplo Ltda</xNome><enderEmit><UF>SP</UF></enderEmit></emit>
    <dest><xNome>Cliente de Exemplo</xNome><enderDest><UF>SP</UF></enderDest></dest>
    <det nItem="1">
      <prod><xProd>Cevada laminada</xProd><NCM>11041900</NCM><qCom>30</qCom><vUnCom>8.00</vUnCom><vProd>240.00</vProd><vDesc>15.00</vDesc></prod>
      <imposto>
        <ICMS><ICMS20><orig>0</orig><CST>20</CST><pRedBC>33.33</pRedBC><pICMS>18.00</pICMS></ICMS20></ICMS>
        <IBSCBS><gIBSCBS><gIBSUF><pIBSUF>0.05</pIBSUF></gIBSUF><gIBSMun><pIBSMun>0.05</pIBSMun></gIBSMun><gCBS><pCBS>8.70</pCBS></gCBS></gIBSCBS></IBSCBS>
      </imposto>
    </det>
  </infNFe>
</NFe>
