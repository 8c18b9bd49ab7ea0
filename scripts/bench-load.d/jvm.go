package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A jvm runs a peer's tools again and again: WarmTools.java or WarmPulsarPerf.java.
type jvm struct {
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Scanner
	began  chan struct{} // closed when the next command says that it has begun
}

// An answer is the last line that a tool printed, when it began (if it says) and ended, and its CPU seconds.
type answer struct {
	line       string
	start, end time.Time
	cpu        float64
}

func startJVM(args ...string) (*jvm, error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &jvm{cmd: cmd, input: input, output: bufio.NewScanner(output)}, cmd.Start()
}

func (j *jvm) do(ctx context.Context, format string, args ...any) (a answer, err error) {
	defer context.AfterFunc(ctx, func() { _ = j.cmd.Process.Kill() })()
	if _, err := fmt.Fprintf(j.input, format+"\n", args...); err != nil {
		return a, err
	}
	for j.output.Scan() {
		var millis, nanos int64
		if _, err := fmt.Sscanf(j.output.Text(), "done %d %d", &millis, &nanos); err == nil {
			a.end, a.cpu = time.UnixMilli(millis), float64(nanos)/1e9
			return a, nil
		}
		if _, err := fmt.Sscanf(j.output.Text(), "began %d", &millis); err == nil && a.start.IsZero() {
			if a.start = time.UnixMilli(millis); j.began != nil {
				close(j.began)
			}
		}
		a.line = j.output.Text()
	}
	return a, fmt.Errorf("the tools' JVM ended or was stopped during %q, after %q", strings.Fields(format)[0], a.line)
}

func (j *jvm) close() {
	if j != nil && j.cmd.Process != nil {
		_ = j.cmd.Process.Kill()
		_ = j.cmd.Wait()
	}
}
