<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented, unsigned, and cut down to little more than the flow reads. -->
<nfeProc xmlns="http://www.portalfiscal.inf.br/nfe" versao="4.00">
  <NFe>
    <infNFe Id="NFe35270111222333000181550010000001021008077387" versao="4.00">
      <ide><mod>55</mod><serie>1</serie><nNF>102</nNF><dhEmi>2027-01-02T09:12:00-03:00</dhEmi><indFinal>0</indFinal></ide>
      <emit><CNPJ>11222333000181</CNPJ><xNome>Moinho de Exemplo Ltda</xNome><enderEmit><UF>SP</UF></enderEmit></emit>
      <dest><xNome>Cliente de Exemplo</xNome><enderDest><UF>MG</UF></enderDest></dest>
      <det nItem="1">
        <prod><xProd>Flocos de milho</xProd><NCM>19041000</NCM><qCom>50</qCom><vUnCom>20.00</vUnCom><vProd>1000.00</vProd><vFrete>40.00</vFrete></prod>
        <imposto>
          <ICMS><ICMS10><orig>0</orig><CST>10</CST><pICMS>12.00</pICMS><modBCST>4</modBCST><pMVAST>50.24</pMVAST><pICMSST>18.00</pICMSST></ICMS10></ICMS>
          <IBSCBS><gIBSCBS><gIBSUF><pIBSUF>0.05</pIBSUF></gIBSUF><gIBSMun><pIBSMun>0.05</pIBSMun></gIBSMun><gCBS><pCBS>8.70</pCBS></gCBS></gIBSCBS></IBSCBS>
        </imposto>
      </det>
      <det nItem="2">
        <prod><xProd>Maçãs</xProd><NCM>08081000</NCM><qCom>20</qCom><vUnCom>6.50</vUnCom><vProd>130.00</vProd></prod>
        <imposto>
          <ICMS><ICMS40><orig>0</orig><CST>40</CST></ICMS40></ICMS>
          <IBSCBS><gIBSCBS><gIBSUF><pIBSUF>0.05</pIBSUF></gIBSUF><gIBSMun><pIBSMun>0.05</pIBSMun></gIBSMun><gCBS><pCBS>8.70</pCBS></gCBS></gIBSCBS></IBSCBS>
        </imposto>
      </det>
    </infNFe>
  </NFe>
</nfeProc>
