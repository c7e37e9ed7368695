package api

import (
	"reflect"
	"slices"

	"millrace/domain"
	"millrace/internal/document"
	"millrace/internal/wire"
)

// route is both served and described, at /openapi.json.
type route struct {
	pattern     string
	needs       right
	id, summary string
	endpoint
}

func (s *Server) routes() []route {
	const message, group = "POST /v1/messages/{number}", "POST /v1/flows/{flow}/groups/{group}"
	return []route{
		{"GET /healthz", nobody, "getHealth", "Whether the process lives", looking(s.alive)},
		{"GET /readyz", nobody, "getReadiness", "Whether this node can accept work", looking(s.ready)},

		{"POST /v1/flows/{flow}/messages", toSend, "sendMessages", "Send messages to a flow", endpoint{
			handle: s.send, answer: reflect.TypeFor[wire.Sent](), parameters: []string{"Idempotency-Key", "Prefer", "traceparent", "tracestate"},
			takes: []string{"application/json", "application/x-ndjson", "application/xml", "text/xml", "text/csv", document.EventType, document.EventBatchType},
		}},
		{"GET /v1/messages", anyToken, "listMessages", "List messages", looking(s.messages, []string{"flow", "group", "id", "trace_id", "message state"}, paged)},
		{"GET /v1/messages/{number}", anyToken, "getMessage", "A message, its history, and why it waits", looking(s.message)},
		{message + "/cancel", toSend, "cancelMessage", "Undo a pending or completed message", onMessage(s.service.Cancel)},
		{message + "/retry", toOperate, "retryMessage", "Run a failed message again, as it is or edited", onMessage(s.service.Retry)},
		{message + "/discard", toOperate, "discardMessage", "Give a failed message up", onMessage(s.service.Discard)},
		{message + "/resolve", toOperate, "resolveMessage", "Record what was done or found out by hand", onMessage(s.service.Resolve)},
		{message + "/erase", toOperate, "eraseMessage", "Erase a message's content from the log", onMessage(s.service.Erase)},

		{"GET /v1/inbox", toRead, "listInbox", "List what needs a person", looking(s.inbox, inboxFilters, past, paged)},
		{"GET /v1/inbox/causes", toRead, "listCauses", "Count the inbox by cause", looking(s.causes, inboxFilters, past, []string{"limit"})},
		{"POST /v1/inbox/retry", toOperate, "retryInbox", "Retry the entries that a filter picks", inBulk(s.service.RetryAll)},
		{"POST /v1/inbox/discard", toOperate, "discardInbox", "Discard the entries that a filter picks", inBulk(s.service.DiscardAll)},

		{"GET /v1/flows", toRead, "listFlows", "List flows with their counts", plainList(s.service.Flows)},
		{"PATCH /v1/flows/{flow}", toOperate, "tuneFlow", "Set a flow's window or max_groups until the next reload", acting(s.tuneFlow)},
		{"POST /v1/flows/{flow}/pause", toOperate, "pauseFlow", "Stop a flow's calls and sources", s.pauseFlow(false)},
		{"POST /v1/flows/{flow}/resume", toOperate, "resumeFlow", "Let a paused flow go on", s.pauseFlow(true)},

		{"GET /v1/groups", toRead, "listGroups", "List groups", looking(s.groups, []string{"flow", "group", "group state"}, past, paged)},
		{group + "/skip", toOperate, "skipGap", "Pass the numbers missing below the lowest parked one", s.onGroup(domain.Skip{}, "has passed the gap")},
		{group + "/pause", toOperate, "pauseGroup", "Stop a group's calls", s.onGroup(domain.Pause{}, "is paused")},
		{group + "/resume", toOperate, "resumeGroup", "Let a paused group go on", s.onGroup(domain.Resume{}, "goes on")},
		{group + "/reset", toOperate, "resetGroup", "Set the sequence value that a group expects", acting(s.resetGroup)},

		{"GET /v1/backends", toRead, "listBackends", "List backends", looking(s.backends, past, paged)},
		{"POST /v1/backends/{name}/suspend", toOperate, "suspendBackend", "Stop calling a backend until it is resumed", s.suspendBackend(false)},
		{"POST /v1/backends/{name}/resume", toOperate, "resumeBackend", "Call a suspended or halted backend again", s.suspendBackend(true)},

		{"GET /v1/sources", toRead, "listSources", "List sources", plainList(s.service.Sources)},
		{"POST /v1/sources/{name}/suspend", toOperate, "suspendSource", "Stop reading a source until it is resumed", s.suspendSource(false)},
		{"POST /v1/sources/{name}/resume", toOperate, "resumeSource", "Read a suspended source again", s.suspendSource(true)},

		{"GET /v1/pools", toRead, "listPools", "List pools, and where their time goes", looking(s.pools, paged)},
		{"PATCH /v1/pools/{name}", toOperate, "resizePool", "Set a pool's workers until the next reload", acting(s.resizePool)},

		{"GET /v1/events", toRead, "listEvents", "Read the log, or follow it without limit, cursor or until", endpoint{
			handle: s.events, answer: reflect.TypeFor[wire.List[wire.Event]](), gives: []string{eventStream},
			parameters: slices.Concat(eventFilters, paged, []string{"Last-Event-ID"}),
		}},
		{"GET /v1/export", toRead, "exportEvents", "Export the log in one answer", endpoint{
			handle: s.export, gives: exportTypes(), parameters: slices.Concat(eventFilters, []string{"format", "bodies"}),
		}},
		{"GET /v1/subscriptions", toRead, "listSubscriptions", "List subscriptions", plainList(s.service.Subscriptions)},
		{"GET /v1/nodes", toRead, "listNodes", "List the hub's nodes, and their shards", plainList(s.service.Nodes)},
		{"GET /v1/config", toRead, "getConfig", "The configuration in force, with secrets hidden", looking(s.config)},
		{"GET /metrics", toRead, "getMetrics", "Metrics for Prometheus", endpoint{handle: s.metrics, gives: []string{"text/plain"}}},
		{"GET /openapi.json", anyToken, "getDescription", "This description", looking(s.openAPI)},
	}
}
