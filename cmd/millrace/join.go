package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/postgres"
	"millrace/outbox"
)

const joinedConnections = 8

// join connects to a database that exists, whether or not a hub is running on it. Call done when done with it.
func (d databaseFlags) join(ctx context.Context) (pool *pgxpool.Pool, done func(), err error) {
	if d.url == "" {
		var hasData bool
		if d.url, hasData, err = postgres.Running(d.data); err != nil {
			return nil, nil, fmt.Errorf("look into the data folder: %w", err)
		}
		if !hasData {
			return nil, nil, fmt.Errorf("%s holds no database: name the hub's folder with --data, or its server with --database", d.data)
		}
	}
	url, stop, err := d.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if pool, err = outbox.Connect(ctx, url, joinedConnections); err != nil {
		stop()
		return nil, nil, err
	}
	return pool, func() {
		pool.Close()
		stop()
	}, nil
}
