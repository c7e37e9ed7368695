package sources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/config"
)

// upstream is a sender's PostgreSQL database. It keeps no session state there, so a pooler may stand between.
type upstream struct {
	pool    *pgxpool.Pool
	timeout time.Duration
}

var errNoAnswer = &Failure{
	Cause: "the database did not answer in time",
	Fix:   "Look for a lock on the table, or a broken network. If a large backlog takes long to sort, index the columns of its order, or raise the source's timeout.",
}

// openUpstream connects only when it is first used.
func openUpstream(ctx context.Context, source *config.Source) (upstream, error) {
	settings, err := pgxpool.ParseConfig(source.URL.Reveal())
	if err != nil { // its text quotes the address
		return upstream{}, &Failure{
			Cause: "url is not a valid PostgreSQL address",
			Fix:   "Check its port, its options and the files that they name, and percent-encode any special characters of the password.",
		}
	}
	settings.MaxConns = 2 // one reads while the other marks
	settings.ConnConfig.ConnectTimeout = source.Timeout
	settings.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	settings.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	settings.ConnConfig.RuntimeParams["application_name"] = "millrace source " + source.Name
	pool, err := pgxpool.NewWithConfig(ctx, settings)
	return upstream{pool: pool, timeout: source.Timeout}, err
}

// Close does not wait, since a connection to a server that has vanished takes long to end.
func (u upstream) Close() { go u.pool.Close() }

// ask runs statements that must be answered within the timeout, and explains their failure.
func (u upstream) ask(ctx context.Context, statements func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, u.timeout, errNoAnswer)
	defer cancel()
	return explainUpstream(ctx, statements(ctx))
}

func explainUpstream(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch _, explained := errors.AsType[*Failure](err); {
	case err == nil, explained, errors.As(err, new(HubError)):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !refused:
		if connecting, ok := errors.AsType[*pgconn.ConnectError](err); ok {
			err = connecting.Unwrap()
		}
		return &Failure{Cause: "the database cannot be reached: " + err.Error(), Fix: "Check that it is running, and the host, port and sslmode of url."}
	}
	fix := "Look in the database's log."
	switch code := refusal.Code; {
	case code[:2] == "28", code == "3D000":
		fix = "Correct the user, password or database in url."
	case code == "42501":
		fix = "Grant it to the user in url."
	case code[:2] == "22", code[:2] == "23":
		fix = "Check the columns that the source names. A flag column must allow N, Y and E."
	case code == "42P01":
		fix = "Check the name, and the database in url."
	}
	return &Failure{Cause: fmt.Sprintf("the database says: %s (%s)", refusal.Message, refusal.Code), Fix: fix}
}
