package clients

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"leafd"
	"leafd/leafdtest"
)

func clientOf(t *testing.T, options leafd.Options, urls ...string) *leafd.Client {
	t.Helper()
	client, err := leafd.NewClient(urls, options)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestASerialThatIsCancelledOnItsWaySaysThatItMayHaveBeenIssued(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	release := make(chan struct{})
	defer close(release)
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-release
	})
	_, err := clientOf(t, leafd.Options{}, url).Serial(ctx, "receipt")
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "may have been issued") {
		t.Errorf("the call gave %v", err)
	}
}

func TestASerialThatIsCancelledBeforeItHasAConnectionIsNotSent(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	release, outcome := make(chan struct{}), make(chan string, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		outcome <- "sent"
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			outcome <- "closed"
		}
	}
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		cancel()
		<-release
		return nil, nil
	}}
	server.StartTLS()
	defer server.Close()

	trust := server.Client().Transport.(*http.Transport).TLSClientConfig
	_, err := clientOf(t, leafd.Options{TLS: trust, Timeout: time.Minute}, server.URL).Serial(ctx, "receipt")
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "may have been issued") {
		t.Errorf("the call gave %v", err)
	}
	close(release)
	if <-outcome == "sent" {
		t.Error("the request was sent for nobody")
	}
}

func TestNoCodeIsTakenFromAReplyThatRepeatsOne(t *testing.T) {
	replies := make(chan string, 3)
	replies <- `"A"`
	replies <- `"B","B"`
	replies <- `"C","D"`
	close(replies)
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"ids":[%s],"keep_seconds":60}`, <-replies)
	})
	client := clientOf(t, leafd.Options{}, url)
	for _, wanted := range []string{"A", "C"} {
		if code, err := client.Code(context.Background(), "coupon"); code != wanted {
			t.Errorf("instead of %s, the call gave %q and %v", wanted, code, err)
		}
	}
}

func TestABadKeyNeverMeansNoKey(t *testing.T) {
	for _, options := range [][]leafd.SerialOption{{leafd.Key("")}, {{}}, {leafd.Key("a"), leafd.Key("b")}} {
		if serial, err := leafdtest.New().Serial(context.Background(), "invoice", options...); err == nil {
			t.Errorf("the options %v gave %s", options, serial)
		}
	}
}

func TestAnEmptySeriesAndADayThatDoesNotExistAreRefused(t *testing.T) {
	for _, option := range []leafd.SerialOption{leafd.Series(""), leafd.Date(2021, 2, 30), leafd.Date(0, 0, 0)} {
		if serial, err := leafdtest.New().Serial(context.Background(), "bill", option); err == nil {
			t.Errorf("the option %v gave %s", option, serial)
		}
	}
}

func TestARetryHasTheSameSeriesAndDate(t *testing.T) {
	var requests atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "date=2021-03-04&format=json&key=a&series=MH" {
			t.Errorf("the query was %s", r.URL.RawQuery)
		}
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, `{"ids":["B1"]}`)
	})
	options := []leafd.SerialOption{leafd.Key("a"), leafd.Series("MH"), leafd.Date(2021, time.March, 4)}
	serial, err := clientOf(t, leafd.Options{}, url).Serial(context.Background(), "bill", options...)
	if serial != "B1" {
		t.Errorf("got %q and %v", serial, err)
	}
}

func TestABufferedNextAllocatesNothing(t *testing.T) {
	var issued atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var count int64
		fmt.Sscan(r.URL.Query().Get("count"), &count)
		first := issued.Add(count) - count + 1
		fmt.Fprintf(w, `{"ranges":[{"first":"%d","count":%d,"stride":1}],"keep_seconds":60}`, first, count)
	})
	client, ctx := clientOf(t, leafd.Options{}, url), context.Background()
	for call := 0; call < 2; call++ { // This leaves 50,000 IDs in the buffer.
		if _, err := client.Tag("order").Take(ctx, 50_000); err != nil {
			t.Fatal(err)
		}
	}
	tag := client.Tag("order")
	if allocations := testing.AllocsPerRun(10_000, func() { tag.Next(ctx) }); allocations > 0 {
		t.Errorf("Next made %v allocations", allocations)
	}
}
