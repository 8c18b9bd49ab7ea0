package cluster

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/engine"
)

// shownBytes is how much of a command's output, or of an answer, is kept.
const shownBytes = 300

// Run runs a command inside the member, with its placeholders filled in, and returns the end of its output.
// An exit code other than 0 is an error.
func (m *Member) Run(ctx context.Context, command []string) (output string, err error) {
	command = fillAll(command, m.Fill)
	tail := m.cluster.newTail()
	code, err := m.Instance.Exec(ctx, engine.ExecSpec{Command: command, Stdout: tail, Stderr: tail})
	if output = tail.finish(); err == nil && code != 0 {
		err = fmt.Errorf("%s exited with code %d and said %q", strings.Join(command, " "), code, output)
	}
	return output, err
}

// Call has the helper send a request, with the member's placeholders filled in, and returns
// the status and the end of the answer. A status other than 2xx is an error.
func (m *Member) Call(ctx context.Context, request agent.Request) (answer string, err error) {
	request.URL, request.Body = m.Fill(request.URL), m.Fill(request.Body)
	for _, address := range m.cluster.names.addresses {
		request.Redirects = append(request.Redirects, address)
	}
	response, err := agent.Call.Call(ctx, m.cluster.Helper.Client, fetchTimeout, request)
	if err != nil {
		return "", err
	}
	tail := m.cluster.newTail()
	_, _ = tail.Write(response.Body) // it never fails
	answer = fmt.Sprint(response.Status)
	if body := tail.finish(); body != "" {
		answer += fmt.Sprintf(" with %q", body)
	}
	if response.Status/100 != 2 {
		return "", fmt.Errorf("%s answered %s", m.Name, answer)
	}
	return answer, nil
}

// tail keeps the end of what is written to it. It masks first, since the cut could leave half a secret.
type tail struct {
	mu     sync.Mutex
	masked io.WriteCloser // writes to kept
	kept   lastBytes
}

func (c *Cluster) newTail() *tail {
	t := &tail{}
	t.masked = c.Mask(&t.kept)
	return t
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.masked.Write(data)
}

func (t *tail) finish() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.masked.Close() // kept never fails
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}

type lastBytes []byte

func (b *lastBytes) Write(data []byte) (int, error) {
	*b = append(*b, data...)
	*b = (*b)[max(len(*b)-shownBytes, 0):]
	return len(data), nil
}
