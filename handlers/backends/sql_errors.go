package backends

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"millrace/domain"
)

const (
	stateReadOnly  = "25006"
	stateForbidden = "42501"
)

var errNoKeys = errors.New("millrace_calls cannot be used")

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// notConnected explains why no transaction began.
func (d *database) notConnected(err error) *Failure {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		failure := d.unreachable(err)
		if failure.Kind == FailureCertificate {
			failure.Fix = "Check the server's certificate, and sslmode, sslrootcert, sslcert and sslkey in url."
		}
		return failure
	}
	failure := &Failure{
		Kind: FailureConnect, Cause: fmt.Sprintf("The backend takes no connection: %s (SQLSTATE %s).", refusal.Message, refusal.Code),
		Fix: "Wait for it to return. If it has too many connections, lower max_calls.",
	}
	if strings.HasPrefix(refusal.Code, "28") || refusal.Code == "3D000" || refusal.Code == stateForbidden {
		failure.Kind, failure.Fix = FailureCredentials, "Correct the user, password and database in url, or the server's pg_hba.conf; then resume it."
	}
	return failure
}

// failed explains an error inside a transaction.
func (d *database) failed(ctx context.Context, err error, at stage) Result {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, hugeRow := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	switch {
	case hugeRow || errors.Is(err, errTooManyRows):
		return Result{
			Status: statusRefused, Cause: fmt.Sprintf("The backend gave rows of over %d MiB, so the statement was rolled back.", MaxReply>>20),
			Fix: "Select fewer rows or columns.",
		}
	case errors.Is(err, errSameColumns):
		return Result{Status: statusRefused, Cause: "The backend gave two columns of one name, so the statement was rolled back.", Fix: "Give each its own name, with AS."}
	case errors.Is(err, errNoKeys), at == stageKeys && refused && (refusal.Code == stateForbidden || refusal.Code == "3F000"):
		return Result{
			Status: statusSignIn, Cause: "The backend does not let the hub create or use the table millrace_calls, without which no write can be safely repeated.",
			Fix: "Have the database's owner create it and grant SELECT, INSERT and UPDATE on it, as in docs/backends.md; then resume the backend.",
		}
	case !refused, at == stageCommit && !rolledBack(refusal):
		return Result{Failure: d.lost(ctx, err)}
	}
	status, meaning, fix := meaningOfState(refusal)
	if at == stageKeys && (status == statusRefused || status == statusWrongStep) { // no fault of the message's
		status, meaning, fix = statusNotNow, "could not keep the call's key", "Compare the table millrace_calls with docs/backends.md."
	}
	body, _ := json.Marshal(struct { // strings always encode
		Message    string `json:"message"`
		State      string `json:"sqlstate"`
		Detail     string `json:"detail,omitempty"`
		Hint       string `json:"hint,omitempty"`
		Constraint string `json:"constraint,omitempty"`
	}{refusal.Message, refusal.Code, refusal.Detail, refusal.Hint, refusal.ConstraintName})
	return Result{
		Status: status, ContentType: domain.JSONContent, Body: body,
		Cause: fmt.Sprintf("The backend %s (SQLSTATE %s).", meaning, refusal.Code), Fix: fix,
	}
}

// rolledBack reports whether an error in answer to COMMIT proves that there was none.
func rolledBack(refusal *pgconn.PgError) bool {
	return refusal.SeverityUnlocalized == "ERROR" && refusal.Code != "40003" && !strings.HasPrefix(refusal.Code, "08")
}

func meaningOfState(refusal *pgconn.PgError) (status int, meaning, fix string) {
	const mendTheStep = "Correct the statement, or the database in the backend's url; reload the configuration, then retry."
	switch refusal.Code {
	case "57014", "25P03", "25P04":
		return statusNotNow, "cancelled the statement, which ran out of time", "Look for locks and missing indexes. If it needs longer, raise the backend's timeout."
	case "55P03", "55006":
		return statusNotNow, "found what the statement needs in use", "Find out who holds the lock."
	case stateReadOnly:
		return statusAway, "is read-only", "Wait for the failover to end, or put the primary server in url."
	case stateForbidden:
		return statusForbidden, "does not allow this account to do this", "Grant the account the right."
	case "08P01":
		if refusal.Routine == "exec_bind_message" {
			return statusWrongStep, "found a parameter without a value", "Write parameters as @name, not $1, and give each under params."
		}
	}
	switch refusal.Code[:min(2, len(refusal.Code))] {
	case "08", "57":
		return statusAway, "is shutting down or out of reach", "Wait for it to return."
	case "53", "58":
		return statusAway, "is short of disk, memory or connections", "Look in the server's log."
	case "28":
		return statusSignIn, "refused the credentials", "Correct the backend's credentials, then resume it."
	case "40":
		return statusNotNow, "rolled the statement back, because it clashed with another transaction", "If this is frequent, lower max_calls."
	case "XX", "F0", "HV", "72":
		return statusNotNow, "failed while running the statement", "Look in the server's log, and retry once the fault is mended."
	case "42", "3F", "0A", "25", "2D":
		return statusWrongStep, "cannot run the statement as it is written", mendTheStep
	default:
		return statusRefused, "refused the data", "Read its reply, correct the message or the step, then retry."
	}
}
