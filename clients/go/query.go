package leafd

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// A query is what to ask a node, and how to read an R from its reply.
type query[R any] struct {
	route, name string
	parameters  url.Values
	read        func(body []byte) (result R, isSound bool)
	once        *sendOnce // It is nil if the query may be sent any number of times.
}

func (q query[R]) target() string {
	return "/api/" + q.route + "/" + url.PathEscape(q.name) + "?" + q.parameters.Encode()
}

// A bufferedScheme is one whose IDs are fetched many at a time.
type bufferedScheme[T any] struct {
	route, format string
	largestCount  int64
	read          func(body []byte, count int64) (grant[T], bool)
}

var (
	segmentScheme = bufferedScheme[int64]{"segment/get", "ranges", 1_000_000, readRanges}
	codeScheme    = bufferedScheme[string]{"code/get", "json", 10_000, readTexts}
)

func (s bufferedScheme[T]) query(name string, count int64) query[grant[T]] {
	return query[grant[T]]{
		route:      s.route,
		name:       name,
		parameters: url.Values{"format": {s.format}, "count": {strconv.FormatInt(count, 10)}},
		read:       func(body []byte) (grant[T], bool) { return s.read(body, count) },
	}
}

func snowflakeQuery() query[int64] {
	// The route needs a name, which has no effect on the ID.
	return query[int64]{route: "snowflake/get", name: "id", parameters: asJSON(), read: readSnowflake}
}

func decodeQuery(name, text string) query[int64] {
	return query[int64]{route: "code/decode", name: name, parameters: url.Values{"code": {text}}, read: readDecoded}
}

func serialQuery(name string, options []SerialOption) (query[string], error) {
	q := query[string]{route: "serial/get", name: name, parameters: asJSON(), read: readOneText}
	for _, option := range options {
		if option.parameter == "" {
			return q, errors.New("leafd: a SerialOption must come from a function such as Key")
		}
		if option.value == "" || q.parameters.Has(option.parameter) {
			return q, fmt.Errorf("leafd: a serial's %s must not be empty, or given twice", option.parameter)
		}
		q.parameters.Set(option.parameter, option.value)
	}
	if date := q.parameters.Get("date"); date != "" {
		if _, err := time.Parse("2006-01-02", date); err != nil {
			return q, fmt.Errorf("leafd: a serial's date must be a day that exists, not %s", date)
		}
	}
	if !q.parameters.Has("key") {
		q.once = &sendOnce{}
	}
	return q, nil
}

func asJSON() url.Values { return url.Values{"format": {"json"}} }
