package stats

import (
	"math"
	"slices"
)

// mixture is the precision of the prior over effects, in units of the noise. This value makes
// the test sharpest from about 5 to 20 pairs; any value keeps it valid.
const mixture = 0.25

// Paired is the change within pairs of runs. Its test is the t-test with a normal mixture over the
// effect (Wang and Ramdas, "Anytime-valid t-tests and confidence sequences for Gaussian means with
// unknown variance"), which no Go library has. The chance that it is ever wrong is at most Alpha,
// however often one looks, and whenever one stops.
type Paired struct {
	// Base and Candidate are the geometric means or, if any value is not positive, the means.
	Base, Candidate float64

	pairs          int
	mean, variance float64 // of the pairs' differences
	logarithmic    bool
}

// NewPaired takes the two values of each pair, of which there is at least one.
func NewPaired(base, candidate []float64) Paired {
	p := Paired{pairs: len(base), logarithmic: min(slices.Min(base), slices.Min(candidate)) > 0}
	scaled := func(v float64) float64 { return v }
	if p.logarithmic {
		scaled = math.Log
	}
	var before, differences []float64
	for i := range base {
		before, differences = append(before, scaled(base[i])), append(differences, scaled(candidate[i])-scaled(base[i]))
	}
	p.mean, p.variance = MeanVariance(differences)
	if p.Base, _ = MeanVariance(before); p.logarithmic {
		p.Base = math.Exp(p.Base)
	}
	p.Candidate = p.moved(p.mean)
	return p
}

// MeanVariance gives the mean of values, which are not empty, and the estimate of their variance. That of one value is 0.
func MeanVariance(values []float64) (mean, variance float64) {
	for _, v := range values {
		mean += v / float64(len(values))
	}
	for _, v := range values {
		variance += (v - mean) * (v - mean)
	}
	return mean, variance / float64(max(len(values)-1, 1))
}

func (p Paired) moved(difference float64) float64 {
	if p.logarithmic {
		return p.Base * math.Exp(difference)
	}
	return p.Base + difference
}

// After is what p would be with another number of pairs, if the change and the noise stayed as they seem.
func (p Paired) After(pairs int) Paired {
	p.pairs = pairs
	return p
}

// Interval bounds the relative change. It is not ok with too few pairs.
func (p Paired) Interval() (low, high float64, ok bool) {
	n := float64(p.pairs)
	q := math.Pow(Alpha*Alpha*mixture/(n+mixture), 1/n)
	room := q*(n+mixture) - mixture
	if room <= 0 {
		return 0, 0, false
	}
	radius := math.Sqrt((n + mixture) * (1 - q) / room * p.variance * (n - 1) / n)
	return Relative(p.Base, p.moved(p.mean-radius)), Relative(p.Base, p.moved(p.mean+radius)), true
}

// P is the p-value of no change.
func (p Paired) P() float64 {
	if p.mean == 0 {
		return 1
	}
	n := float64(p.pairs)
	noise, signal := (n+mixture)*(n-1)*p.variance, n*p.mean*p.mean
	evidence := math.Sqrt(mixture/(n+mixture)) * math.Pow((noise+(n+mixture)*signal)/(noise+mixture*signal), n/2)
	return min(1, 1/evidence)
}

// MinPairs is the smallest count of pairs at which one of so many tests can be significant.
func MinPairs(tests int) int {
	n := 1
	for (Paired{pairs: n, mean: 1}).P()*float64(max(1, tests)) > Alpha {
		n++
	}
	return n
}
