// Package standin lets leafdtest put a fake behind a real client, with no public option for that.
package standin

import "net/url"

// A Node answers a query, such as one for the route "segment/get". The reply is encoded as JSON,
// and the error must be a *leafd.Error.
type Node func(route, name string, parameters url.Values) (reply any, err error)

// Attach makes a new *leafd.Client ask the node, and nothing else. Package leafd sets it.
var Attach func(client any, node Node)
