-- +goose Up

-- A follower that is turned off keeps its place, but holds up no archiving.
ALTER TABLE millrace.cursors ADD COLUMN dormant boolean NOT NULL DEFAULT false;
