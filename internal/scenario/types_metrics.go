package scenario

// MaxScrapedSeries is the most series that one component may name.
const MaxScrapedSeries = 50

// Metrics says which of a component's own metrics are scraped.
type Metrics struct {
	URL      string            `json:"url,omitempty" doc:"Each replica's page of Prometheus text, such as http://{{host}}:8080/metrics"`
	Interval Duration          `json:"interval,omitempty" default:"1s" min:"100ms" doc:"The time between scrapes"`
	Timeout  Duration          `json:"timeout,omitempty" default:"2s" min:"100ms" max:"1m" doc:"A scrape that takes longer has failed"`
	Headers  map[string]Secret `json:"headers,omitempty" doc:"HTTP headers of each request, such as Authorization"`
	JMX      []string          `json:"jmx,omitempty" doc:"For a JVM without such a page: patterns of the MBeans to serve at the url's port"`
	Series   map[string]Series `json:"series,omitempty" doc:"Each becomes the metric scraped.COMPONENT.NAME; a selector alone stands for {select: ...}"`
}

// Series says how one figure is read from a page. What is left out is taken from the page and the metric's name.
type Series struct {
	Select      string  `json:"select,omitempty" doc:"A metric's name, with or without conditions on its labels"`
	Type        string  `json:"type,omitempty" enum:"counter,gauge,histogram,summary,pulsar-buckets" doc:"How to read it, in place of the type that the page declares"`
	Quantile    float64 `json:"quantile,omitempty" max:"1" doc:"Of a histogram or summary: this quantile, such as 0.99, in place of the mean"`
	Unit        string  `json:"unit,omitempty" enum:"count,bytes,s,ms,us,ns,ratio,percent,1/s,bytes/s" doc:"What the page's values are in"`
	Better      string  `json:"better,omitempty" enum:"higher,lower" doc:"Which way is an improvement"`
	Combine     string  `json:"combine,omitempty" enum:"sum,mean,max,min" doc:"How a gauge's label sets and replicas become one figure"`
	Description string  `json:"description,omitempty" doc:"What it means, for the report"`
}

// The values of Series.Type.
const (
	Counter   = "counter"
	Gauge     = "gauge"
	Histogram = "histogram"
	Summary   = "summary"
	// PulsarBuckets are gauges such as NAME_le_0_5, each with the count of its bucket alone in the broker's last period.
	PulsarBuckets = "pulsar-buckets"
)
