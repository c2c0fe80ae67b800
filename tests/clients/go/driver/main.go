// Driver runs the Go client for the conformance suite. tests/clients/driver.h has the protocol.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"leafd"
	"leafd/leafdtest"
)

var sentinels = map[string]error{
	"bad_request":       leafd.ErrBadRequest,
	"unauthorized":      leafd.ErrUnauthorized,
	"forbidden":         leafd.ErrForbidden,
	"not_found":         leafd.ErrNotFound,
	"disabled":          leafd.ErrDisabled,
	"unknown_tag":       leafd.ErrUnknownTag,
	"exhausted":         leafd.ErrExhausted,
	"bad_tag_row":       leafd.ErrBadTagRow,
	"store_behind":      leafd.ErrStoreBehind,
	"layout_mismatch":   leafd.ErrLayoutMismatch,
	"clock_behind":      leafd.ErrClockBehind,
	"lease_lost":        leafd.ErrLeaseLost,
	"overloaded":        leafd.ErrOverloaded,
	"store_unavailable": leafd.ErrStoreUnavailable,
	"unreachable":       leafd.ErrUnreachable,
	"bad_reply":         leafd.ErrBadReply,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unhex(word string) string { return string(must(hex.DecodeString(word))) }
func number(word string) int   { return must(strconv.Atoi(word)) }

func inThreads[T any](threads, each int, draw func() (T, error)) ([]T, error) {
	results := make([]T, threads*each)
	outcomes := make(chan error, threads)
	for thread := 0; thread < threads; thread++ {
		go func(own []T) {
			var err error
			for i := 0; i < each && err == nil; i++ {
				own[i], err = draw()
			}
			outcomes <- err
		}(results[thread*each:])
	}
	for thread := 0; thread < threads; thread++ {
		if err := <-outcomes; err != nil {
			return nil, err
		}
	}
	return results, nil
}

func drawToFile(tag *leafd.Tag, threads, each int, file string) error {
	ids, err := inThreads(threads, each, func() (int64, error) { return tag.Next(context.Background()) })
	if err != nil {
		return err
	}
	var bytes []byte
	for _, id := range ids {
		bytes = binary.LittleEndian.AppendUint64(bytes, uint64(id))
	}
	return os.WriteFile(file, bytes, 0o600)
}

// ok formats an ID, or a slice of them.
func ok(ids any, err error) (string, error) { return "ok " + strings.Trim(fmt.Sprint(ids), "[]"), err }

func serialOptions(key, series, date string) (options []leafd.SerialOption) {
	if key != "-" {
		options = append(options, leafd.Key(unhex(key)))
	}
	if series != "-" {
		options = append(options, leafd.Series(unhex(series)))
	}
	if date != "-" {
		options = append(options, leafd.Date(must(time.Parse("2006-01-02", date)).Date()))
	}
	return options
}

func run(client *leafd.Client, fake *leafdtest.Fake, words []string) (string, error) {
	ctx := context.Background()
	switch words[0] {
	case "next":
		return ok(client.Next(ctx, unhex(words[1])))
	case "take":
		return ok(client.Take(ctx, unhex(words[1]), number(words[2])))
	case "draw":
		return "ok", drawToFile(client.Tag(unhex(words[1])), number(words[2]), number(words[3]), words[4])
	case "snowflake":
		return ok(client.Snowflake(ctx))
	case "codes":
		draw := func() (string, error) { return client.Code(ctx, unhex(words[1])) }
		codes, err := inThreads(number(words[2]), number(words[3]), draw)
		return "text " + strings.Join(codes, " "), err
	case "decode":
		return ok(client.Decode(ctx, unhex(words[1]), unhex(words[2])))
	case "serial":
		var options []leafd.SerialOption
		if len(words) > 2 {
			options = append(options, leafd.Key(unhex(words[2])))
		}
		serial, err := client.Serial(ctx, unhex(words[1]), options...)
		return "text " + serial, err
	case "serial-of":
		serial, err := client.Serial(ctx, unhex(words[1]), serialOptions(words[2], words[3], words[4])...)
		return "text " + serial, err
	case "fail":
		if words[1] == "none" {
			fake.Recover()
		} else {
			fake.FailWith(words[1])
		}
		return "ok", nil
	}
	return "", fmt.Errorf("there is no command %q", words[0])
}

func codeBySentinel(err error) string {
	for code, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			return code
		}
	}
	return "other"
}

func main() {
	options := leafd.Options{
		Timeout: must(time.ParseDuration(os.Args[2] + "ms")),
		Token:   os.Args[3],
	}
	if caFile := os.Args[4]; caFile != "" {
		options.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		options.TLS.RootCAs.AppendCertsFromPEM(must(os.ReadFile(caFile)))
	}
	fake := leafdtest.New()
	client := fake.Client
	if os.Args[1] != "fake" {
		client = must(leafd.NewClient(strings.Split(os.Args[1], ","), options))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer, err := run(client, fake, strings.SplitN(lines.Text(), " ", 5))
		if failure := (*leafd.Error)(nil); errors.As(err, &failure) {
			fmt.Println("error", codeBySentinel(err), failure.Detail)
		} else {
			fmt.Println(must(answer, err))
		}
	}
}
