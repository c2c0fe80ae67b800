package leafd

import (
	"context"
	"errors"
)

// A Tag is one sequence of IDs, with its double buffer. It is safe for concurrent use.
type Tag struct {
	buffer buffer[int64]
}

func newTag(client *Client, name string) *Tag {
	tag := &Tag{}
	tag.buffer.init(client, segmentScheme, name)
	return tag
}

// Next returns a new ID. The context matters only if the call has to wait for a node.
func (t *Tag) Next(ctx context.Context) (int64, error) {
	active := t.buffer.active.Load()
	if index := active.claimed.Add(1) - 1; index < active.count {
		return active.ids.(idRange).at(index), nil // Naming the type lets the compiler inline this.
	}
	ids, err := t.buffer.take(ctx, 1)
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// Take returns count new IDs, which need not be consecutive.
func (t *Tag) Take(ctx context.Context, count int) ([]int64, error) {
	if count < 0 {
		return nil, errors.New("leafd: a count must not be negative")
	}
	return t.buffer.take(ctx, count)
}
