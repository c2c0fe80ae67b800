package leafd

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
)

const mayHaveBeenIssued = "; the serial may have been issued, so the request was not sent again"

// A sendOnce guards a serial without a key, each arrival of which uses up a number. It lets the
// request out once, and not after its caller has given up. A nil *sendOnce restricts nothing.
type sendOnce struct {
	state atomic.Int32
}

const (
	unsent    = iota
	sent      // It has a connection, so it may have reached a node.
	withdrawn // Its caller gave up while it was unsent.
	heldBack  // It got a connection after it was withdrawn.
)

// watch returns the context for one attempt, which cancel ends.
func (o *sendOnce) watch(ctx context.Context, cancel context.CancelFunc) context.Context {
	if o == nil {
		return ctx
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// net/http wants a second connection only if it wrote nothing to the first.
		GetConn: func(string) { o.state.CompareAndSwap(sent, unsent) },
		GotConn: func(got httptrace.GotConnInfo) {
			if !o.state.CompareAndSwap(unsent, sent) {
				o.state.Store(heldBack)
				cancel()
				got.Conn.Close() // net/http starts to write before it looks at the context.
			}
		},
	})
}

func (o *sendOnce) wasSent() bool     { return o != nil && o.state.Load() == sent }
func (o *sendOnce) wasHeldBack() bool { return o != nil && o.state.Load() == heldBack }

// giveUp withdraws the request, and returns the error that its caller should see.
func (o *sendOnce) giveUp(failure *Error) *Error {
	if o == nil || o.state.CompareAndSwap(unsent, withdrawn) {
		return failure
	}
	inDoubt := *failure // Other calls may report the same failure.
	inDoubt.Detail += mayHaveBeenIssued
	return &inDoubt
}
