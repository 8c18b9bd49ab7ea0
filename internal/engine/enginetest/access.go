package enginetest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
)

func execute(s *suite) {
	i := s.start(engine.Spec{}, idle).awaitLog("up")
	stdin, ask := io.Pipe()
	answers, stdout := io.Pipe()
	var stderr buffer
	done := make(chan error, 1)
	go func() {
		code, err := i.Exec(s.ctx, engine.ExecSpec{
			Command: []string{"sh", "-c", `while read -r line; do echo "got $line"; done; printf %s "$AWKWARD" >&2; exit 4`},
			Stdin:   stdin, Stdout: stdout, Stderr: &stderr,
		})
		if err == nil && code != 4 {
			err = fmt.Errorf("exit code %d, want 4", code)
		}
		_, _ = stdout.Close(), stdin.Close()
		done <- err
	}()
	// Each answer must come before the next question is asked.
	lines := bufio.NewReader(answers)
	for n := range 3 {
		_, err := fmt.Fprintln(ask, n)
		s.must(err)
		if line, _ := lines.ReadString('\n'); line != fmt.Sprintln("got", n) {
			s.Fatalf("answer %q to %d", line, n)
		}
	}
	s.must(ask.Close())
	s.must(<-done)
	if stderr.String() != awkward || strings.Contains(i.log.String(), "got") {
		s.Errorf("standard error %q, log %q", &stderr, i.log)
	}
}

func copyFiles(s *suite) {
	i := s.start(engine.Spec{}, `echo up; until [ -e "$DATA/go" ]; do sleep 0.1; done
		mkdir -p "$DATA/out/deep"; cp "$DATA/in/binary" "$DATA/out/deep/copy"; ln -s /etc/passwd "$DATA/out/link"`).awaitLog("up")
	content := strings.Repeat("\x00\xff\r\n", 1<<18)
	s.must(i.CopyIn(s.ctx, []engine.File{{Path: "/data/in/binary", Content: []byte(content)}}))
	s.must(i.CopyIn(s.ctx, []engine.File{{Path: "/data/go"}}))
	i.wantExit(0)

	dir := s.TempDir()
	s.must(i.CopyOut(s.ctx, "/data/out", dir))
	s.must(i.CopyOut(s.ctx, "/data/in/binary", dir))
	for _, name := range []string{"deep/copy", "binary"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
			s.Errorf("%s has %d bytes of %d", name, len(got), len(content))
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, "link")); err == nil {
		s.Error("a link was copied out")
	}
	if err := i.CopyOut(s.ctx, "/data/none", dir); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("a missing path: %v", err)
	}
}

func agent(s *suite) {
	i := s.start(engine.Spec{Agent: true}, idle).awaitLog("up")
	code, err := i.Exec(s.ctx, engine.ExecSpec{Command: []string{s.scope.AgentPath(), engine.LeaseArgument}, Stdin: strings.NewReader("\n")})
	if err != nil || code != 0 {
		s.Errorf("the agent exited with %d, %v", code, err)
	}
}

func network(s *suite) {
	host, port, err := s.scope.Endpoint("server", 8080)
	s.must(err)
	if againHost, againPort, _ := s.scope.Endpoint("server", 8080); againHost != host || againPort != port {
		s.Errorf("%s:%d, then %s:%d", host, port, againHost, againPort)
	}
	if otherHost, otherPort, _ := s.scope.Endpoint("other", 8080); otherHost == host && otherPort == port {
		s.Errorf("two instances share %s:%d", host, port)
	}
	info := s.engine.Info()
	if !info.Isolated {
		return // the host may have no server to run
	}
	server := s.start(engine.Spec{Name: "server", Ports: []int{8080}}, fmt.Sprintf(`echo hello >"$DATA/index.html"; httpd -f -p %s:%d -h "$DATA"`, s.scope.Bind(), port))
	client := s.start(engine.Spec{Name: "client"}, idle).awaitLog("up")
	reaches := func() bool {
		page, _ := client.shell(fmt.Sprintf(`printf 'GET / HTTP/1.0\r\n\r\n' | timeout 2 nc %s %d`, host, port))
		return strings.Contains(page, "hello")
	}
	s.eventually("the server answers by name", reaches)
	if !info.CanDisconnect {
		return
	}
	cable := server.Instance.(engine.Disconnecter)
	if s.must(cable.Disconnect(s.ctx)); reaches() {
		s.Error("a disconnected server answers")
	}
	s.must(cable.Reconnect(s.ctx))
	s.eventually("the server answers again", reaches)
}
