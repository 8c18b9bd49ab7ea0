package launcher_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/perfrun/perfrun/launcher"
)

func ExampleStart() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	components, err := launcher.Start(ctx, launcher.Options{
		Scenario: "quickstart", Engine: "local", Output: dir,
		Set: []string{"workload.rate=100", "workload.warmup=0s", "workload.duration=1s"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = components.Stop() }()

	// The broker is ready, and no load has been sent.
	if conn, err := components.Dial(ctx, "tcp", "broker:4222"); err == nil {
		greeting, _ := bufio.NewReader(conn).ReadString(' ')
		fmt.Printf("the broker says %q\n", greeting)
		_ = conn.Close()
	}

	if r, err := components.Load(); err == nil {
		fmt.Println(r.Status, "with", r.Delivery.Acknowledged, "acknowledged and", r.Delivery.Lost, "lost")
	}
	// Output:
	// the broker says "INFO "
	// passed with 100 acknowledged and 0 lost
}

func ExampleReadResult() {
	r, err := launcher.ReadResult("../e2e/testdata/runs/format-1")
	if err != nil {
		log.Fatal(err)
	}
	_, searched := r.Metric("throughput.capacity")
	fmt.Println(r.Status, r.Delivery.Received, r.Latency.P99, searched)
	// Output: passed 2100 34.271ms false
}
