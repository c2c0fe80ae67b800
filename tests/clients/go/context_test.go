// What is particular to the Go client. The conformance suite covers the rest.
package clients

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"leafd"
)

func TestACallEndsWithItsContextAndItsRequestGoesOn(t *testing.T) {
	release, wasCut := make(chan struct{}), make(chan bool, 100)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			wasCut <- false
		case <-r.Context().Done():
			wasCut <- true
		}
		fmt.Fprint(w, `{"ranges":[{"first":"1","count":1,"stride":1}],"keep_seconds":60}`)
	}))
	defer slow.Close()
	client, err := leafd.NewClient([]string{slow.URL}, leafd.Options{Timeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}

	short, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	if _, err := client.Next(short, "order"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("after its deadline, the call gave %v", err)
	}
	close(release)
	if <-wasCut {
		t.Error("the short context ended the request")
	}

	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := client.Next(cancelled, "other"); !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context, the call gave %v", err)
	}
}
