package clients

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"leafd"
)

// A node's last failure is also reported to other callers.
func TestAnErrorHoldsNoCodeOrKey(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer broken.Close()
	client, err := leafd.NewClient([]string{broken.URL}, leafd.Options{Timeout: 300 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Decode(context.Background(), "coupon", "GIFT-SECRET")
	if err == nil || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("the call gave %v", err)
	}
}
