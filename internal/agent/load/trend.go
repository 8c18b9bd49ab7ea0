package load

// trend fits a line to latency against intended time, by least squares.
type trend struct {
	origin                         int64 // keeps the sums small enough to be precise
	count, x, y, xSquared, xTimesY float64
}

func (t *trend) add(intended, latency, messages int64) {
	if t.count == 0 {
		t.origin = intended
	}
	n, x, y := float64(messages), float64(intended-t.origin), float64(latency)
	t.count, t.x, t.y = t.count+n, t.x+n*x, t.y+n*y
	t.xSquared, t.xTimesY = t.xSquared+n*x*x, t.xTimesY+n*x*y
}

// slope is 0 unless messages had different intended times.
func (t *trend) slope() float64 {
	spread := t.count*t.xSquared - t.x*t.x
	if spread <= 0 {
		return 0
	}
	return (t.count*t.xTimesY - t.x*t.y) / spread
}
