// Package leafdtest has a leafd client for unit tests, which needs no server and opens no socket.
package leafdtest

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"leafd"
	"leafd/internal/standin"
)

// A float64 would lose digits of these IDs, as it does of real ones.
const snowflakeBase = 1 << 60

var validSeries = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,40}$`)

// A Fake counts in memory. Any name works, and each counts from 1. It is safe for concurrent use.
type Fake struct {
	// Client is a real client that asks the fake. Give it to the code under test.
	*leafd.Client

	mutex       sync.Mutex // It guards all that follows.
	failureCode string
	counters    map[counter]int64
	serials     map[serialKey]int64
}

type counter struct{ route, name, series string }
type serialKey struct{ name, series, key string }
type object = map[string]any

// New returns a fake that has issued nothing.
func New() *Fake {
	client, err := leafd.NewClient([]string{"http://fake.invalid"}, leafd.Options{})
	if err != nil {
		panic(err)
	}
	fake := &Fake{Client: client, counters: map[counter]int64{}, serials: map[serialKey]int64{}}
	standin.Attach(client, fake.answer)
	return fake
}

// FailWith makes all calls fail at once with a code such as "store_unavailable", until Recover.
func (f *Fake) FailWith(code string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.failureCode = code
}

// Recover lets calls work again.
func (f *Fake) Recover() { f.FailWith("") }

// answer lets the client keep nothing, so that IDs have no gaps and a failure shows at once. The
// client therefore asks for codes one at a time.
func (f *Fake) answer(route, name string, parameters url.Values) (any, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.failureCode != "" {
		return nil, &leafd.Error{Code: f.failureCode, Detail: "the fake was told to fail"}
	}
	own := counter{route, name, parameters.Get("series")}
	switch route {
	case "segment/get":
		count, _ := strconv.ParseInt(parameters.Get("count"), 10, 64)
		ids := object{"first": fmt.Sprint(f.issue(own, count)), "count": count, "stride": 1}
		return object{"ranges": []object{ids}}, nil
	case "snowflake/get":
		return oneText(fmt.Sprint(snowflakeBase + f.issue(own, 1))), nil
	case "code/get":
		return oneText(codeOf(name, f.issue(own, 1))), nil
	case "code/decode":
		return decode(name, parameters.Get("code"))
	default:
		return f.serial(own, parameters.Get("key"))
	}
}

func (f *Fake) serial(c counter, key string) (any, error) {
	prefix := c.name
	if c.series != "" {
		if !validSeries.MatchString(c.series) {
			return nil, badRequest("a series must be 1 to 40 ASCII letters, digits, '-', '_' or '.'")
		}
		prefix += "-" + c.series
	}
	owner := serialKey{c.name, c.series, key}
	if key == "" || f.serials[owner] == 0 {
		f.serials[owner] = f.issue(c, 1)
	}
	return oneText(fmt.Sprintf("%s-%09d", prefix, f.serials[owner])), nil
}

// issue returns the first of count new numbers.
func (f *Fake) issue(c counter, count int64) int64 {
	first := f.counters[c] + 1
	f.counters[c] += count
	return first
}

func oneText(text string) object { return object{"ids": []string{text}} }

func badRequest(detail string) error {
	return &leafd.Error{Code: "bad_request", Detail: detail, Status: http.StatusBadRequest}
}

func codeOf(name string, id int64) string { return fmt.Sprintf("%s-%d", name, id) }

func decode(name, text string) (any, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(text, name+"-"), 10, 64)
	if err != nil || id < 1 || text != codeOf(name, id) {
		return nil, badRequest("this is not a code of the format")
	}
	return object{"id": fmt.Sprint(id)}, nil
}
