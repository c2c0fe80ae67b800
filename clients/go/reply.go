package leafd

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// A grant is the IDs of one reply, and how long they may be kept.
type grant[T any] struct {
	batches []batch[T]
	keep    time.Duration
}

// A batch is a run of IDs, which is an idRange or a textList.
type batch[T any] interface {
	size() int64
	at(index int64) T
}

type textList []string

func (l textList) size() int64 { return int64(len(l)) }

//lint:ignore U1000 staticcheck misses calls through a generic interface.
func (l textList) at(index int64) string { return l[index] }

// An idRange stands for First, First + Stride and so on, Count times.
type idRange struct {
	First  int64 `json:"first,string"`
	Count  int64 `json:"count"`
	Stride int64 `json:"stride"`
}

//lint:ignore U1000 staticcheck misses calls through a generic interface.
func (r idRange) size() int64 { return r.Count }

func (r idRange) at(index int64) int64 { return r.First + index*r.Stride }

// UnmarshalJSON leaves First negative if it is missing, because 0 would be a valid ID.
func (r *idRange) UnmarshalJSON(text []byte) error {
	type fields idRange
	r.First = -1
	return json.Unmarshal(text, (*fields)(r))
}

// readRanges returns the count IDs of a reply. Like the other readers, it also reports whether the
// reply is sound.
func readRanges(body []byte, count int64) (grant[int64], bool) {
	var reply struct {
		Ranges      []idRange
		KeepSeconds uint32 `json:"keep_seconds"`
	}
	if json.Unmarshal(body, &reply) != nil || !rangesHold(reply.Ranges, count) {
		return grant[int64]{}, false
	}
	ids := grant[int64]{keep: time.Duration(reply.KeepSeconds) * time.Second}
	for _, r := range reply.Ranges {
		ids.batches = append(ids.batches, r)
	}
	return ids, true
}

// readTexts returns the count different texts of a reply.
func readTexts(body []byte, count int64) (grant[string], bool) {
	var reply struct {
		IDs         textList
		KeepSeconds uint32 `json:"keep_seconds"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.IDs.size() != count {
		return grant[string]{}, false
	}
	seen := make(map[string]bool, count)
	for _, text := range reply.IDs {
		if text == "" || seen[text] {
			return grant[string]{}, false
		}
		seen[text] = true
	}
	return grant[string]{[]batch[string]{reply.IDs}, time.Duration(reply.KeepSeconds) * time.Second}, true
}

func readOneText(body []byte) (string, bool) {
	texts, isSound := readTexts(body, 1)
	if !isSound {
		return "", false
	}
	return texts.batches[0].at(0), true
}

func readSnowflake(body []byte) (int64, bool) {
	text, _ := readOneText(body)
	return parseID(text)
}

func readDecoded(body []byte) (int64, bool) {
	var reply struct{ ID string }
	if json.Unmarshal(body, &reply) != nil {
		return 0, false
	}
	return parseID(reply.ID)
}

func parseID(text string) (int64, bool) {
	id, err := strconv.ParseUint(text, 10, 63)
	return int64(id), err == nil
}

// readReply returns what read finds in a reply, or the error that the reply holds.
func readReply[R any](status int, body []byte, read func([]byte) (R, bool)) (R, *Error) {
	var none R
	if status == http.StatusOK {
		if result, isSound := read(body); isSound {
			return result, nil
		}
	}
	// Anything less than this may come from a proxy, and the client then tries the next node.
	var problem struct {
		Status       int
		Code, Detail *string
	}
	if status != http.StatusOK && json.Unmarshal(body, &problem) == nil &&
		problem.Status == status && problem.Code != nil && problem.Detail != nil {
		return none, &Error{Code: *problem.Code, Detail: *problem.Detail, Status: status}
	}
	detail := fmt.Sprintf("the reply with status %d is not leafd's", status)
	return none, &Error{Code: "bad_reply", Detail: detail, Status: status}
}

// rangesHold reports whether the ranges have exactly count IDs, all valid and all different.
func rangesHold(ranges []idRange, count int64) bool {
	var commonStride int64
	for _, r := range ranges {
		if r.First < 0 || r.Stride < 1 || r.Count < 1 || r.Count > count ||
			r.Count-1 > (math.MaxInt64-r.First)/r.Stride {
			return false
		}
		commonStride = greatestCommonDivisor(commonStride, r.Stride)
		count -= r.Count
	}
	// With several ticket servers, IDs rise per server. The remainder tells the servers apart.
	lastByRemainder := map[int64]int64{}
	for _, r := range ranges {
		if last, found := lastByRemainder[r.First%commonStride]; found && r.First <= last {
			return false
		}
		lastByRemainder[r.First%commonStride] = r.at(r.Count - 1)
	}
	return count == 0
}

func greatestCommonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
