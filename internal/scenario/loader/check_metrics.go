package loader

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/selector"
)

var (
	seriesName = regexp.MustCompile(`^\w[\w-]{0,62}$`)
	headerName = regexp.MustCompile(`^[\w-]+$`)
	perReplica = regexp.MustCompile(`\{\{(host|replica|port\.\d+)\}\}`)
	ownPort    = regexp.MustCompile(`^http://\{\{host\}\}:(\d+|\{\{port\.\d+\}\})/metrics$`)
)

func (l *loader) checkMetrics(component string, c *scenario.Component) {
	m, at := c.Metrics, component+".metrics"
	if m == nil {
		return
	}
	if c.Job {
		l.Conflict([]string{at, component + ".job"}, "a job ends before the measurement, so it cannot be scraped")
	}
	l.checkPlaceholders(at+".url", m.URL, c)
	switch {
	case l.Unknown(at + ".url"):
	case m.URL == "":
		l.Refuse(at, "needs a url, such as http://{{host}}:8080/metrics")
	case scenario.CheckHTTP(l, at+".url", m.URL) == nil:
	case c.Replicas > 1 && !perReplica.MatchString(m.URL):
		l.Refuse(at+".url", "is the same for each replica, so one page would be counted %d times; write {{host}} in it", c.Replicas)
	case len(m.JMX) > 0 && !ownPort.MatchString(m.URL):
		l.Conflict([]string{at + ".url", at + ".jmx"}, "with jmx, the url is http://{{host}}:PORT/metrics, with a port that is free")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		if !headerName.MatchString(name) || strings.ContainsFunc(string(m.Headers[name]), unicode.IsControl) {
			l.Refuse(at+".headers."+name, "a header's name is letters, digits and -, and its value is one line")
		}
	}
	for i, pattern := range m.JMX {
		if !strings.Contains(pattern, ":") {
			l.Refuse(itemPath(at+".jmx", i), "%q is not a pattern of MBeans, such as \"java.lang:type=Threading,*\"", pattern)
		}
	}
	if len(m.Series) == 0 && !l.Unknown(at+".series") {
		l.Refuse(at, "needs series, such as {entries: pulsar_in_messages_total}")
	}
	if len(m.Series) > scenario.MaxScrapedSeries {
		l.Refuse(at+".series", "%d series are above the limit of %d; remove some", len(m.Series), scenario.MaxScrapedSeries)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(m.Series)) {
		if !seriesName.MatchString(name) {
			l.Refuse(at+".series."+name, "a name is up to 63 letters, digits, _ and -")
		}
		l.checkSeries(at+".series."+name, m.Series[name])
	}
}

func (l *loader) checkSeries(at string, s scenario.Series) {
	if _, err := selector.Parse(s.Select); !l.Given(at+".select") && !l.Unknown(at+".select") {
		l.Refuse(at, "needs select, the name of a metric on the page")
	} else if err != nil {
		l.Refuse(at+".select", "%q %v", s.Select, err)
	}
	quantile, kind := at+".quantile", at+".type"
	switch {
	case l.Given(quantile) && s.Quantile == 0:
		l.Refuse(quantile, "must be above 0; leave it out for the mean")
	case s.Quantile > 0 && (s.Type == scenario.Counter || s.Type == scenario.Gauge):
		l.Conflict([]string{quantile, kind}, "a %s has no quantiles; use type: histogram or summary", s.Type)
	case s.Quantile == 0 && s.Type == scenario.PulsarBuckets && !l.Unknown(quantile):
		l.Refuse(kind, "%s needs a quantile, such as 0.99", s.Type)
	case s.Combine != "" && s.Type != "" && s.Type != scenario.Gauge && (s.Type != scenario.Summary || s.Quantile == 0):
		l.Conflict([]string{at + ".combine", kind}, "only gauges and a summary's quantiles take combine; the counts of a %s are added up", s.Type)
	}
}
