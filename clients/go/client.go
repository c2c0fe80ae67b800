// Package leafd draws unique IDs, codes and serials from leafd. It keeps segment IDs and codes in
// memory between requests.
package leafd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A request outlives a context that is shorter than this. Cutting it short would make healthy nodes
// look faulty or hide one that hangs, and its surplus can still serve the next call.
const shortestRequestLife = 3 * time.Second

// Options holds a Client's optional settings. The zero value is ready to use.
type Options struct {
	// Token is sent to nodes that ask for one.
	Token string
	// Timeout is the longest that one call or one background refill may take, whatever the
	// call's context allows. Zero means 10 seconds.
	Timeout time.Duration
	// TLS configures https:// nodes, for example with a private certificate authority.
	TLS *tls.Config
}

// A Client draws from a list of nodes. Make one per program. It is safe for concurrent use.
type Client struct {
	nodes   *nodes
	options Options
	tags    sync.Map // From a name to its *Tag.
	codes   sync.Map // From a name to its *buffer[string].
}

// NewClient returns a client for nodes such as "http://10.0.0.1:8080". It connects when it is
// first used.
func NewClient(urls []string, options Options) (*Client, error) {
	if options.Timeout < 0 {
		return nil, errors.New("leafd: Timeout must not be negative")
	}
	if options.Timeout == 0 {
		options.Timeout = 10 * time.Second
	}
	nodes, err := newNodes(urls, options)
	if err != nil {
		return nil, err
	}
	return &Client{nodes: nodes, options: options}, nil
}

// Tag returns the tag of that name. Drawing from a Tag saves the lookup that Next makes.
func (c *Client) Tag(name string) *Tag {
	tag, found := c.tags.Load(name)
	if !found {
		tag, _ = c.tags.LoadOrStore(name, newTag(c, name))
	}
	return tag.(*Tag)
}

// Next returns a new ID of the tag.
func (c *Client) Next(ctx context.Context, tag string) (int64, error) {
	return c.Tag(tag).Next(ctx)
}

// Take returns count new IDs of the tag, which need not be consecutive.
func (c *Client) Take(ctx context.Context, tag string, count int) ([]int64, error) {
	return c.Tag(tag).Take(ctx, count)
}

// Snowflake returns a new snowflake ID. Each takes a request, so that it shows the present time.
func (c *Client) Snowflake(ctx context.Context) (int64, error) {
	return call(ctx, c, snowflakeQuery())
}

// Code returns a new code of the format. Codes are buffered, as a tag's IDs are.
func (c *Client) Code(ctx context.Context, name string) (string, error) {
	codes, found := c.codes.Load(name)
	if !found {
		fresh := &buffer[string]{}
		fresh.init(c, codeScheme, name)
		codes, _ = c.codes.LoadOrStore(name, fresh)
	}
	texts, err := codes.(*buffer[string]).take(ctx, 1)
	if err != nil {
		return "", err
	}
	return texts[0], nil
}

// Decode returns the ID behind a code. If the code is mistyped, the error is ErrBadRequest.
func (c *Client) Decode(ctx context.Context, name, text string) (int64, error) {
	return call(ctx, c, decodeQuery(name, text))
}

// A SerialOption changes what Serial asks for.
type SerialOption struct{ parameter, value string }

// Key names what a serial is for, such as an order. A key gets the same serial for good, so the
// call can be retried. It must not be empty.
func Key(key string) SerialOption { return SerialOption{"key", key} }

// Series picks one of the format's series, such as a branch's. Each has its own numbers and keys.
// It must not be empty.
func Series(series string) SerialOption { return SerialOption{"series", series} }

// Date gives the document's date, which picks the period. A key keeps its serial whatever the date.
// The day must exist. For a time.Time in the right zone, write Date(t.Date()).
func Date(year int, month time.Month, day int) SerialOption {
	return SerialOption{"date", fmt.Sprintf("%04d-%02d-%02d", year, month, day)}
}

// Serial returns the next serial of the format, or the one that its Key was given before.
//
// Without a key, a request that may have reached a node is never sent again. So the call can fail
// although a serial was issued, and the error's Detail then says so.
func (c *Client) Serial(ctx context.Context, name string, options ...SerialOption) (string, error) {
	q, err := serialQuery(name, options)
	if err != nil {
		return "", err
	}
	return call(ctx, c, q)
}

// Close closes the idle connections. The client stays usable.
func (c *Client) Close() {
	c.nodes.http.CloseIdleConnections()
}

// call gets the answer to a query that has no buffer.
func call[R any](ctx context.Context, c *Client, q query[R]) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	var result, none R
	var failure *Error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, failure = fetch(ctx, c.nodes, q, c.requestDeadline(ctx))
	}()
	select {
	case <-done:
	case <-ctx.Done():
		return none, q.once.giveUp(c.nodes.failure(ctx.Err()))
	}
	if failure != nil {
		return none, failure
	}
	return result, nil
}

// requestDeadline returns until when a request may run for a caller whose ctx has a deadline.
func (c *Client) requestDeadline(ctx context.Context) time.Time {
	deadline, _ := ctx.Deadline()
	if life := least(shortestRequestLife, c.options.Timeout); time.Until(deadline) < life {
		return time.Now().Add(life)
	}
	return deadline
}
