package leafd

import (
	"encoding/json"
	"net/http"

	"leafd/internal/standin"
)

func init() {
	standin.Attach = func(client any, node standin.Node) { client.(*Client).nodes.standIn = node }
}

// askStandIn is fetch for a fake, whose failures are never retried.
func askStandIn[R any](node standin.Node, q query[R]) (R, *Error) {
	reply, err := node(q.route, q.name, q.parameters)
	if err != nil {
		var none R
		return none, err.(*Error)
	}
	body, _ := json.Marshal(reply) // A failure shows as a bad reply.
	return readReply(http.StatusOK, body, q.read)
}
