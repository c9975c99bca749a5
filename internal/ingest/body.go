package ingest

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// MaxBody bounds a webhook's body.
const MaxBody = 1 << 20

const (
	// smallBody is what a connection may hold without asking, which is enough
	// for nearly every webhook. Larger bodies share largeBudget.
	smallBody   = 16 << 10
	largeBudget = 64 << 20
	// When the budget is spent, a body waits up to budgetWait, and uploads that
	// have taken longer than stalledAfter are ended to make room.
	budgetWait   = 1500 * time.Millisecond
	stalledAfter = time.Second
	budgetPoll   = 10 * time.Millisecond
	// maxDiscard is how much of an oversized body is read and dropped. Most
	// clients look for an answer only once they have sent everything.
	maxDiscard = 16 << 20
)

var (
	errTooLarge = errors.New("the body is over 1 MiB")
	errCrowded  = errors.New("too many large bodies are in flight")
)

// bodies bounds the memory of the bodies in flight.
type bodies struct {
	mu        sync.Mutex
	used      int
	uploading map[*http.ResponseController]time.Time
}

type body struct {
	bytes   []byte
	charged int
	waited  time.Duration
}

// read returns a request's body, to be released even after an error.
func (b *bodies) read(w http.ResponseWriter, r *http.Request) (body, error) {
	if r.ContentLength > MaxBody {
		if r.Header.Get("Expect") != "" {
			return body{}, errTooLarge // its sender is waiting to be asked for it
		}
		return body{}, discard(r)
	}
	size := int(r.ContentLength)
	if size < 0 {
		size = MaxBody + 1
	}
	// The budget is charged only once the sender has shown that it sends.
	start, err := fill(r.Body, make([]byte, 0, min(size, smallBody)))
	if err != nil || len(start) == size || len(start) < smallBody {
		return body{bytes: start}, err
	}

	began, upload := time.Now(), http.NewResponseController(w)
	for !b.charge(size, upload) {
		if time.Since(began) > budgetWait {
			return body{}, errCrowded
		}
		time.Sleep(budgetPoll)
	}
	large := body{charged: size, waited: time.Since(began)}
	large.bytes, err = fill(r.Body, append(make([]byte, 0, size), start...))
	if len(large.bytes) > MaxBody {
		err = discard(r)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.uploading, upload)
	return large, err
}

// fill reads until buf is full or r ends. Unlike [io.ReadFull], it tells a
// short body from one that was cut off.
func fill(r io.Reader, buf []byte) ([]byte, error) {
	for len(buf) < cap(buf) {
		n, err := r.Read(buf[len(buf):cap(buf)])
		if buf = buf[:len(buf)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return buf, nil
}

func discard(r *http.Request) error {
	_, _ = io.CopyN(io.Discard, r.Body, maxDiscard) // however it ends, it was too large
	return errTooLarge
}

func (b *bodies) charge(size int, upload *http.ResponseController) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if b.used+size > largeBudget {
		for other, began := range b.uploading {
			if now.Sub(began) > stalledAfter {
				_ = other.SetReadDeadline(now) // fails only on a closed connection
			}
		}
		return false
	}
	if b.uploading == nil {
		b.uploading = map[*http.ResponseController]time.Time{}
	}
	b.used, b.uploading[upload] = b.used+size, now
	return true
}

func (b *bodies) release(held body) {
	if held.charged > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.used -= held.charged
	}
}
