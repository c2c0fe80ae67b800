// Bench takes a URL and a tag, and prints nanoseconds per ID for each way to draw. See
// scripts/bench.sh.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"leafd"
)

var counter atomic.Int64

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func bare(count int) (total int64) {
	for i := 0; i < count; i++ {
		total += counter.Add(1)
	}
	return total
}

func measure(name string, count int, work func(int) int64) {
	began := time.Now()
	work(count)
	fmt.Println(name, float64(time.Since(began))/float64(count))
}

func main() {
	client, err := leafd.NewClient(os.Args[1:2], leafd.Options{})
	check(err)
	tag := client.Tag(os.Args[2])
	ctx := context.Background()
	buffered := func(count int) (total int64) {
		for i := 0; i < count; i++ {
			id, err := tag.Next(ctx)
			check(err)
			total += id
		}
		return total
	}
	oneRequestEach := func(count int) int64 {
		for i := 0; i < count; i++ {
			reply, err := http.Get(os.Args[1] + "/api/segment/get/" + os.Args[2])
			check(err)
			_, err = io.ReadAll(reply.Body)
			check(err)
			check(reply.Body.Close())
		}
		return 0
	}

	const count = 200_000_000
	buffered(count / 10)
	measure("bare", count, bare)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	measure("buffered", count, buffered)
	runtime.ReadMemStats(&after)
	fmt.Println("bytes_allocated", float64(after.TotalAlloc-before.TotalAlloc)/count)
	measure("one_request_each", 5000, oneRequestEach)
}
