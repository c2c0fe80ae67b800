package leafd

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"leafd/internal/standin"
)

const (
	firstBackoff      = 50 * time.Millisecond
	longestBackoff    = time.Second
	longestRetryAfter = 10 * time.Second
	largestReply      = 8 << 20 // This holds 10,000 codes, even if JSON escapes all of a long prefix.
)

var validToken = regexp.MustCompile(`^[!-~]*$`)

// A node is one daemon's address and its recent failures.
type node struct {
	url     string
	failure *Error
	backoff time.Duration
	retryAt time.Time
}

// nodes sends requests with failover and backoff. It stays with a node until that one fails.
type nodes struct {
	http    *http.Client
	token   string
	standIn standin.Node // If it is set, it answers instead of the list.

	mutex  sync.Mutex // It guards the rest, except for the nodes' URLs.
	list   []*node
	jitter *rand.Rand
}

func newNodes(urls []string, options Options) (*nodes, error) {
	n := &nodes{
		http: &http.Client{
			Transport: &http.Transport{
				TLSClientConfig:     options.TLS,
				MaxConnsPerHost:     64,
				MaxIdleConnsPerHost: 64,
				// This turns HTTP/2 off. Over HTTP/1.1, net/http sends a POST again only if it wrote none of it.
				TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{},
			},
			// A node never redirects, and the token is meant for the nodes alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		token:  strings.TrimSpace(options.Token),
		jitter: rand.New(rand.NewSource(time.Now().UnixNano())),
	}
	if !validToken.MatchString(n.token) {
		return nil, errors.New("leafd: a token must consist of ASCII characters other than spaces")
	}
	for _, text := range urls {
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil {
			// The URL is not shown, because it may hold a password.
			return nil, errors.New("leafd: a node's URL must be http://host:port or https://host:port")
		}
		n.list = append(n.list, &node{url: u.String()})
	}
	if len(n.list) == 0 {
		return nil, errors.New("leafd: a client needs the URL of at least one node")
	}
	return n, nil
}

// fetch tries the nodes until one answers or refuses, or until the deadline. The end of ctx lets an
// attempt finish, but prevents the next.
func fetch[R any](ctx context.Context, n *nodes, q query[R], deadline time.Time) (R, *Error) {
	var none R
	// A node that hangs must leave time for two more.
	patience := time.Until(deadline) / 3
	for ctx.Err() == nil {
		if n.standIn != nil {
			return askStandIn(n.standIn, q)
		}
		node, pause := n.choose()
		left := time.Until(deadline)
		if left <= 0 || pause >= left {
			return none, n.failure(context.DeadlineExceeded)
		}
		if pause > 0 {
			time.Sleep(pause)
			continue
		}
		result, retryAfter, failure := ask(n, node, q, least(patience, left))
		if failure != nil && (failure.isRefusal() || q.once.wasHeldBack()) {
			return none, failure
		}
		n.note(node, failure, retryAfter)
		if failure == nil {
			return result, nil
		}
		if q.once.wasSent() {
			return none, q.once.giveUp(failure)
		}
	}
	return none, n.failure(ctx.Err())
}

// choose returns the node that may be asked soonest, and how long that is from now.
func (n *nodes) choose() (*node, time.Duration) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	best := n.list[0]
	for _, node := range n.list {
		if node.retryAt.Before(best.retryAt) {
			best = node
		}
	}
	return best, time.Until(best.retryAt)
}

// ask makes one request. The duration is that of the reply's Retry-After header.
func ask[R any](n *nodes, node *node, q query[R], timeout time.Duration) (R, time.Duration, *Error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	reply, body, err := n.post(q.once.watch(ctx, cancel), node.url+q.target())
	if err != nil {
		// The URL is left out, because it may hold a code or a key, and other calls see this failure.
		var withURL *url.Error
		if errors.As(err, &withURL) {
			err = withURL.Err
		}
		var none R
		return none, 0, &Error{Code: "unreachable", Detail: node.url + ": " + err.Error()}
	}
	seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16) // A date counts as 0.
	result, failure := readReply(reply.StatusCode, body, q.read)
	return result, least(time.Duration(seconds)*time.Second, longestRetryAfter), failure
}

// post is used because a cache might replay the reply to a GET, and so repeat IDs.
func (n *nodes) post(ctx context.Context, target string) (*http.Response, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, nil)
	if err != nil {
		return nil, nil, err
	}
	if n.token != "" {
		request.Header.Set("Authorization", "Bearer "+n.token)
	}
	reply, err := n.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, largestReply))
	return reply, body, err
}

// note records the outcome of a request, which succeeded if failure is nil.
func (n *nodes) note(node *node, failure *Error, retryAfter time.Duration) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	node.failure = failure
	if failure == nil {
		node.backoff, node.retryAt = 0, time.Time{}
		return
	}
	node.backoff = least(2*node.backoff, longestBackoff)
	if node.backoff == 0 {
		node.backoff = firstBackoff
	}
	pause := node.backoff/2 + time.Duration(n.jitter.Int63n(int64(node.backoff/2)))
	node.retryAt = time.Now().Add(retryAfter + pause)
}

// failure says why no IDs have come. A node's own explanation is better than any other.
func (n *nodes) failure(cause error) *Error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	best := Error{Code: "unreachable", Detail: "no node answered in time"}
	for _, node := range n.list {
		failure := node.failure
		if failure != nil && !best.isFromNode() && (failure.isFromNode() || failure.Status >= best.Status) {
			best = *failure
		}
	}
	best.cause = cause
	return &best
}

func least[T ~int64](a, b T) T {
	if a < b {
		return a
	}
	return b
}
