package httpapi

import (
	"net/http"
	"slices"
	"time"
)

const (
	// readerPace is in bytes a second. A reader that falls too far behind it gives way to a request that waits.
	readerPace = 256 << 10
	// readerStep is how much of an answer is timed at once.
	readerStep = 64 << 10
)

// timedWriter times only the waits for an answer's reader, so a slow database is not held against it.
type timedWriter struct {
	http.ResponseWriter
	place *claim
	// slack is how much longer the reader may keep the answer waiting. It is negative for one that is too slow.
	slack, mostSlack time.Duration
}

func (w *timedWriter) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, readerStep) {
		due := time.Now().Add(w.slack)
		n, err := w.place.awaitCaller(due, func() (int, error) { return w.ResponseWriter.Write(part) })
		written += n
		if err != nil {
			return written, err
		}
		earned := time.Duration(n) * time.Second / readerPace
		w.slack = min(time.Until(due)+earned, w.mostSlack)
	}
	return written, nil
}

// Unwrap is for http.ResponseController.
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
