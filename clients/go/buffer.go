package leafd

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A block is a buffered batch. An atomic add gives each caller an index of its own, and an index
// from count on means that the block is used up.
type block[T any] struct {
	claimed atomic.Int64
	count   int64
	ids     batch[T]
	expires time.Time
}

// A request is one fetch from the nodes. Its first `need` IDs belong to the caller who started
// it, and the buffer gets the rest. The last two fields are set before done is closed.
type request[T any] struct {
	need, count int64
	done        chan struct{}
	ids         []T
	failure     *Error
}

// A buffer is the double buffer of one tag or one format of codes. It is safe for concurrent use.
type buffer[T any] struct {
	client *Client
	scheme bufferedScheme[T]
	name   string
	active atomic.Pointer[block[T]] // It is never nil, and changes only under the mutex.

	mutex   sync.Mutex // It guards all that follows.
	standby []*block[T]
	refill  *request[T] // The request that callers wait for, instead of starting their own.
	expiry  *time.Timer // It ends the active block, so that Next need not read the clock.

	// While the tag may not be buffered, or is not known yet, size is 0. Each call then sends its
	// own request, which is what strict order needs.
	size    int64
	keep    time.Duration
	drawn   int64 // Since sizedAt.
	sizedAt time.Time
}

func (b *buffer[T]) init(client *Client, scheme bufferedScheme[T], name string) {
	b.client, b.scheme, b.name = client, scheme, name
	b.active.Store(&block[T]{})
}

// take returns count new IDs. The context matters only if the call has to wait for a node.
func (b *buffer[T]) take(ctx context.Context, count int) ([]T, error) {
	ids := b.active.Load().claimInto(make([]T, 0, count))
	if len(ids) == count {
		return ids, nil
	}
	ctx, cancel := context.WithTimeout(ctx, b.client.options.Timeout)
	defer cancel()
	for len(ids) < count {
		awaited, isOwn := b.advance(ctx, int64(count-len(ids)))
		if awaited != nil {
			select {
			case <-awaited.done:
			case <-ctx.Done():
				return nil, b.client.nodes.failure(ctx.Err())
			}
		}
		if isOwn {
			if awaited.failure != nil {
				return nil, awaited.failure
			}
			ids = append(ids, awaited.ids...)
		}
		ids = b.active.Load().claimInto(ids)
	}
	return ids, nil
}

// claimInto appends the block's IDs, up to the capacity of ids.
func (b *block[T]) claimInto(ids []T) []T {
	wanted := int64(cap(ids) - len(ids))
	end := b.claimed.Add(wanted)
	for index := end - wanted; index < least(end, b.count); index++ {
		ids = append(ids, b.ids.at(index))
	}
	return ids
}

// advance replaces a block that is used up. If it cannot, it returns the request to wait for.
func (b *buffer[T]) advance(ctx context.Context, need int64) (awaited *request[T], isOwn bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if active := b.active.Load(); active.claimed.Load() < active.count {
		return nil, false // Another caller has done it.
	}
	for len(b.standby) > 0 {
		next := b.standby[0]
		b.standby = b.standby[1:]
		if time.Now().Before(next.expires) {
			b.activate(next)
			if len(b.standby) == 0 && b.refill == nil {
				b.start(0, time.Now().Add(b.client.options.Timeout))
			}
			return nil, false
		}
	}
	b.activate(&block[T]{})
	if b.refill != nil {
		return b.refill, false
	}
	if ctx.Err() != nil {
		return &request[T]{}, false // It never ends, so the caller sees its context's error.
	}
	return b.start(least(need, b.scheme.largestCount), b.client.requestDeadline(ctx)), true
}

func (b *buffer[T]) activate(next *block[T]) {
	former := b.active.Swap(next)
	b.drawn += least(former.claimed.Load(), former.count)
	if b.expiry != nil {
		b.expiry.Stop()
	}
	if next.count == 0 {
		return
	}
	b.expiry = time.AfterFunc(time.Until(next.expires), func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if b.active.Load() == next {
			b.activate(&block[T]{})
		}
	})
}

// nextSize aims at a quarter of the time that IDs may be kept, so that a standby block is used.
func (b *buffer[T]) nextSize() int64 {
	wanted := float64(b.drawn) * b.keep.Seconds() / 4 / math.Max(time.Since(b.sizedAt).Seconds(), 1e-6)
	b.drawn, b.sizedAt = 0, time.Now()
	return least(int64(math.Min(math.Max(wanted, 1), float64(b.scheme.largestCount))), 2*b.size)
}

func (b *buffer[T]) start(need int64, deadline time.Time) *request[T] {
	b.drawn += need
	r := &request[T]{need: need, count: b.nextSize(), done: make(chan struct{})}
	if r.count < need {
		r.count = need
	}
	if b.size > 0 {
		b.refill = r
	}
	go func() {
		began := time.Now()
		ids, failure := fetch(context.Background(), b.client.nodes, b.scheme.query(b.name, r.count), deadline)
		b.finish(r, ids, failure, began)
	}()
	return r
}

func (b *buffer[T]) finish(r *request[T], ids grant[T], failure *Error, began time.Time) {
	defer close(r.done)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.refill == r {
		b.refill = nil
	}
	if failure == nil {
		b.accept(r, ids, began)
		return
	}
	if failure.Is(ErrExhausted) {
		b.size = 0
	} else if failure.isRefusal() {
		b.stopBuffering()
	}
	// A tag that is too close to its limit for a whole block may still have the IDs that are needed.
	if !failure.Is(ErrExhausted) || r.count == r.need {
		r.failure = failure
	}
}

func (b *buffer[T]) accept(r *request[T], ids grant[T], began time.Time) {
	b.size, b.keep = r.count, ids.keep
	r.ids = make([]T, 0, r.need)
	for _, granted := range ids.batches {
		rest := &block[T]{count: granted.size(), ids: granted, expires: began.Add(b.keep)}
		if r.ids = rest.claimInto(r.ids); rest.claimed.Load() < rest.count {
			b.standby = append(b.standby, rest)
		}
	}
	if b.keep == 0 {
		b.stopBuffering()
	}
}

func (b *buffer[T]) stopBuffering() {
	b.size, b.standby = 0, nil
	b.activate(&block[T]{})
}
