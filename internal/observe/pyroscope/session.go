package pyroscope

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	sdk "github.com/grafana/pyroscope-go"
)

const (
	uploadEvery = 10 * time.Second
	maxQueued   = 256
	stopTimeout = 5 * time.Second
)

// Outcome counts a session's uploads.
type Outcome struct {
	Sent, Failed int
	Error        string // the first
}

// Session streams this process's profiles through pyroscope-go. It stands in as that library's
// HTTP client, to keep each CPU profile and to see that a slow server drops none.
type Session struct {
	profiler *sdk.Profiler
	queue    chan queued
	cancel   context.CancelFunc
	sender   sync.WaitGroup

	mu      sync.Mutex
	cpu     [][]byte
	outcome Outcome
}

type queued struct {
	query       url.Values
	contentType string
	body        []byte
}

// Start begins streaming. No other CPU profile may be running.
func Start(server Server, labels map[string]string) (*Session, error) {
	s := &Session{queue: make(chan queued, maxQueued)}
	var err error
	s.profiler, err = sdk.Start(sdk.Config{
		ApplicationName: Application, Tags: cleanLabels(labels), UploadRate: uploadEvery, HTTPClient: s,
		DisableGCRuns: true, // a forced collection would show in the latency
		ProfileTypes: []sdk.ProfileType{
			sdk.ProfileCPU, sdk.ProfileAllocObjects, sdk.ProfileAllocSpace,
			sdk.ProfileMutexCount, sdk.ProfileMutexDuration, sdk.ProfileBlockCount, sdk.ProfileBlockDuration,
		},
	})
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.sender.Go(func() {
		for upload := range s.queue {
			s.count(server.post(ctx, upload.query, upload.contentType, upload.body))
		}
	})
	return s, nil
}

// Do takes one of pyroscope-go's uploads and answers at once.
func (s *Session) Do(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	query := request.URL.Query()
	if query.Get("units") == "samples" {
		request.Body = io.NopCloser(bytes.NewReader(body))
		if file, _, err := request.FormFile("profile"); err == nil {
			cpu, _ := io.ReadAll(file) // it is in memory
			s.mu.Lock()
			s.cpu = append(s.cpu, cpu)
			s.mu.Unlock()
		}
	}
	select {
	case s.queue <- queued{query, request.Header.Get("Content-Type"), body}:
	default:
		s.count(errors.New("the server takes profiles more slowly than they come"))
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (s *Session) count(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.outcome.Sent++
	} else if s.outcome.Failed++; s.outcome.Error == "" {
		s.outcome.Error = err.Error()
	}
}

// Stop sends what is left, and returns all of the session's CPU profiles.
func (s *Session) Stop() (cpu [][]byte, outcome Outcome) {
	s.profiler.Flush(true)
	_ = s.profiler.Stop() // always nil
	close(s.queue)
	defer s.cancel()
	defer time.AfterFunc(stopTimeout, s.cancel).Stop()
	s.sender.Wait()
	return s.cpu, s.outcome
}
