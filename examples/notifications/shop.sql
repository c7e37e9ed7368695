CREATE TABLE notifications (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_nr  bigint NOT NULL,
    status    text NOT NULL,
    total     numeric(12, 2) NOT NULL,
    name      text NOT NULL,
    email     text,
    processed char(1) NOT NULL DEFAULT 'N' CHECK (processed IN ('N', 'Y', 'E'))
);

-- Lets each poll find the new rows without reading the old ones.
CREATE INDEX ON notifications (id) WHERE processed = 'N';

INSERT INTO notifications (order_nr, status, total, name, email) VALUES
    (1001, 'confirmed', 19.90, 'Lúcia', 'lucia@example.com'),
    (1001, 'shipped', 19.90, 'Lúcia', 'lucia@example.com'),
    (1002, 'confirmed', 250.00, 'Phillip', NULL);
