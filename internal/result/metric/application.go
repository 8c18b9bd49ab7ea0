package metric

import (
	"strconv"
	"strings"
)

// anyApplication begins the name of a metric that each of several unlike applications has.
const anyApplication = "application.N."

// OfApplication names one application's own figure.
func OfApplication(application int, name string) string {
	return "application." + strconv.Itoa(application) + "." + name
}

// CutApplication is the inverse of OfApplication. Any other name comes back whole.
func CutApplication(name string) (application int, rest string, ok bool) {
	after, found := strings.CutPrefix(name, "application.")
	number, rest, _ := strings.Cut(after, ".")
	application, err := strconv.Atoi(number)
	if !found || err != nil || application < 0 || OfApplication(application, rest) != name {
		return 0, name, false
	}
	return application, rest, true
}

func ofApplications() []Definition {
	return append(timing(anyApplication+"latency", "from the intended send time to the first receipt by application N, if workload.processing is a list"),
		define(anyApplication+"throughput.delivered", PerSecond, true, "throughput.delivered of application N alone"),
		define(anyApplication+"delivery.longestGap", Seconds, false, "delivery.longestGap of application N alone"))
}
