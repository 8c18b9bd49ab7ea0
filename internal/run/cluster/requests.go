package cluster

import (
	"net/url"
	"sync"
)

// ownRequests counts the scrapes and the requests for profiles, by the HOST:PORT that they went to.
type ownRequests struct {
	mu     sync.Mutex
	counts map[url.URL]int64
}

func (r *ownRequests) add(address string) {
	parsed, err := url.Parse(address)
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[url.URL]int64{}
	}
	r.counts[url.URL{Host: parsed.Host}]++
}

// OwnRequests counts the scrapes and the requests for profiles that have gone to the member.
func (m *Member) OwnRequests() (count int64) {
	own := map[string]bool{}
	for _, port := range m.Spec.Ports {
		own[m.cluster.names.addresses[address(m.Name, port)]] = true
	}
	if page, err := url.Parse(m.MetricsURL); err == nil {
		own[page.Host] = true
	}
	m.cluster.requests.mu.Lock()
	defer m.cluster.requests.mu.Unlock()
	for to, requests := range m.cluster.requests.counts {
		if own[to.Host] || to.Hostname() == m.Name {
			count += requests
		}
	}
	return count
}
