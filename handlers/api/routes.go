package api

import "millrace/domain"

type route struct {
	pattern string
	needs   right
	handle  func(*call) error
}

func (s *Server) routes() []route {
	const group = "POST /v1/flows/{flow}/groups/{group}"
	return []route{
		{"GET /healthz", nobody, answering(s.alive)},
		{"GET /readyz", nobody, answering(s.ready)},

		{"POST /v1/flows/{flow}/messages", toSend, s.send},
		{"GET /v1/messages", anyToken, answering(s.messages)},
		{"GET /v1/messages/{number}", anyToken, answering(s.message)},
		{"POST /v1/messages/{number}/cancel", toSend, onMessage(s.service.Cancel)},
		{"POST /v1/messages/{number}/retry", toOperate, onMessage(s.service.Retry)},
		{"POST /v1/messages/{number}/discard", toOperate, onMessage(s.service.Discard)},
		{"POST /v1/messages/{number}/resolve", toOperate, onMessage(s.service.Resolve)},
		{"POST /v1/messages/{number}/erase", toOperate, onMessage(s.service.Erase)},

		{"GET /v1/inbox", toRead, answering(s.inbox)},
		{"GET /v1/inbox/causes", toRead, answering(s.causes)},
		{"POST /v1/inbox/retry", toOperate, inBulk(s.service.RetryAll)},
		{"POST /v1/inbox/discard", toOperate, inBulk(s.service.DiscardAll)},

		{"GET /v1/flows", toRead, answering(s.flows)},
		{"PATCH /v1/flows/{flow}", toOperate, acting(s.tuneFlow)},
		{"POST /v1/flows/{flow}/pause", toOperate, s.pauseFlow(false)},
		{"POST /v1/flows/{flow}/resume", toOperate, s.pauseFlow(true)},

		{"GET /v1/groups", toRead, answering(s.groups)},
		{group + "/skip", toOperate, s.onGroup(domain.Skip{}, "has passed the gap")},
		{group + "/pause", toOperate, s.onGroup(domain.Pause{}, "is paused")},
		{group + "/resume", toOperate, s.onGroup(domain.Resume{}, "goes on")},
		{group + "/reset", toOperate, acting(s.resetGroup)},

		{"GET /v1/backends", toRead, answering(s.backends)},
		{"POST /v1/backends/{name}/suspend", toOperate, s.suspendBackend(false)},
		{"POST /v1/backends/{name}/resume", toOperate, s.suspendBackend(true)},

		{"GET /v1/pools", toRead, answering(s.pools)},
		{"PATCH /v1/pools/{name}", toOperate, acting(s.resizePool)},

		{"GET /v1/nodes", toRead, answering(s.nodes)},
		{"GET /v1/events", toRead, s.events},
		{"GET /v1/export", toRead, s.export},
		{"GET /v1/subscriptions", toRead, answering(s.subscriptions)},
		{"GET /v1/config", toRead, answering(s.config)},
		{"GET /metrics", toRead, s.metrics},
	}
}
