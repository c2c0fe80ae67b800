package leafd

// An Error says why a call failed. To test for a code, use errors.Is with ErrUnknownTag and the like.
type Error struct {
	// Code is that of the node's reply, such as "unknown_tag". If no node gave such a reply, it is
	// "unreachable" or "bad_reply".
	Code string `json:"code"`
	// Detail explains the cause and the remedy to people.
	Detail string `json:"detail"`
	// Status is the reply's HTTP status, or 0 if there was no reply.
	Status int `json:"-"`

	cause error
}

// Each of these matches every *Error with one code. A code from a later release matches none.
var (
	// ErrBadRequest means that the request is malformed or beyond a limit, or a code is mistyped.
	ErrBadRequest error = errorCode("bad_request")
	// ErrUnauthorized means that the client lacks a valid token.
	ErrUnauthorized error = errorCode("unauthorized")
	// ErrForbidden means that the token does not allow the call, or the tag is kept for codes.
	ErrForbidden error = errorCode("forbidden")
	// ErrNotFound means that the node has no such route.
	ErrNotFound error = errorCode("not_found")
	// ErrDisabled means that the scheme is off, or lacks its store.
	ErrDisabled error = errorCode("disabled")
	// ErrUnknownTag means that the name does not exist.
	ErrUnknownTag error = errorCode("unknown_tag")
	// ErrExhausted means that too few IDs are left.
	ErrExhausted error = errorCode("exhausted")
	// ErrBadTagRow means that the tag's row or options are invalid.
	ErrBadTagRow error = errorCode("bad_tag_row")
	// ErrStoreBehind means that the counter is stopped, because its store has lost writes.
	ErrStoreBehind error = errorCode("store_behind")
	// ErrLayoutMismatch means that the node's layout, format or key conflicts with a recorded one.
	ErrLayoutMismatch error = errorCode("layout_mismatch")
	// ErrClockBehind means that a clock has gone back, or clocks disagree.
	ErrClockBehind error = errorCode("clock_behind")
	// ErrLeaseLost means that the node has no lease on a worker id.
	ErrLeaseLost error = errorCode("lease_lost")
	// ErrOverloaded means that callers want more than the node, layout or format allows.
	ErrOverloaded error = errorCode("overloaded")
	// ErrStoreUnavailable means that the node cannot use its store for now.
	ErrStoreUnavailable error = errorCode("store_unavailable")
	// ErrUnreachable means that no node answered.
	ErrUnreachable error = errorCode("unreachable")
	// ErrBadReply means that the reply was not leafd's, and may have come from a proxy.
	ErrBadReply error = errorCode("bad_reply")
)

type errorCode string

func (c errorCode) Error() string { return "leafd: " + string(c) }

func (e *Error) Error() string { return "leafd: " + e.Code + ": " + e.Detail }

// Is reports whether target stands for the error's code.
func (e *Error) Is(target error) bool { return target == errorCode(e.Code) }

// Unwrap returns the context's error, if the call ran out of time or was cancelled.
func (e *Error) Unwrap() error { return e.cause }

// isFromNode reports whether leafd gave this error, and not a proxy or the network.
func (e *Error) isFromNode() bool { return !e.Is(ErrUnreachable) && !e.Is(ErrBadReply) }

// isRefusal reports whether the same request would fail again, on any node.
func (e *Error) isRefusal() bool { return e.isFromNode() && e.Status >= 400 && e.Status < 500 }
