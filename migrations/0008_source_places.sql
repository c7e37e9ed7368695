-- +goose Up

-- How far a source has got, where the source itself does not remember.
CREATE TABLE millrace.source_places (
    source  text NOT NULL,
    reading text NOT NULL, -- a topic or a timetable; another one starts afresh
    place   jsonb NOT NULL,
    PRIMARY KEY (source, reading)
);
