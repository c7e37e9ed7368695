-- These tables are made up for the example. They are not Oracle Retail's.
CREATE TABLE tax_requests (
    key         text PRIMARY KEY,
    origin      text NOT NULL,
    destination text NOT NULL,
    issued      date NOT NULL
);

CREATE TABLE tax_request_lines (
    request    text REFERENCES tax_requests,
    line       integer,
    quantity   numeric NOT NULL,
    unit_price numeric NOT NULL,
    PRIMARY KEY (request, line)
);

CREATE TABLE tax_results (
    request  text PRIMARY KEY REFERENCES tax_requests,
    document text NOT NULL UNIQUE,
    total    numeric(8, 2) NOT NULL,
    items    json NOT NULL
);

-- The tax on the second is too large for tax_results.total.
INSERT INTO tax_requests VALUES ('1234', 'SP', 'RJ', '2025-03-01'), ('1235', 'SP', 'RJ', '2025-03-01');
INSERT INTO tax_request_lines VALUES ('1234', 1, 2, 50.00), ('1234', 2, 1, 19.90), ('1235', 1, 1, 90000000.00);
