package pulsarclient

import (
	"net/http"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// testUsersTopics uses a plain topic and a partitioned one that were there before.
func testUsersTopics(t *testing.T, workload scenario.Workload) {
	config := drivertest.NewConfig(workload)
	opened, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	ask := func(method, path, body string) string {
		t.Helper()
		answer, err := opened.(*pulsarDriver).admin.call(t.Context(), method, "persistent/public/default/"+path, body)
		if err != nil {
			t.Fatal(method, path, err)
		}
		return strings.TrimSpace(string(answer))
	}
	plain, partitioned := "plain."+config.Run, "partitioned."+config.Run
	ask(http.MethodPut, plain, "")
	ask(http.MethodPut, partitioned+"/partitions", "2")
	for _, name := range []string{plain, partitioned} {
		workload.Topics, workload.Applications, workload.Receive = 1, 1, &scenario.Endpoint{Topic: "persistent://public/default/" + name}
		r := drivertest.Start(t, Open, workload)
		r.Join(0)
		r.Send(100)
		r.DrainClean()
		r.Stop()
		if subscriptions, policy := ask(http.MethodGet, name+"/subscriptions", ""), ask(http.MethodGet, name+"/deduplicationEnabled", ""); subscriptions != "[]" || policy != "" {
			t.Errorf("%s is left with the subscriptions %s and the policy %q", name, subscriptions, policy)
		}
	}
}
