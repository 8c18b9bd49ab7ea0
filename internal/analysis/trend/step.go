package trend

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

const (
	// noiseReach is how many nights on each side of a step tell its noise, which may differ in older ones.
	noiseReach = 40
	// A short history cannot tell how much a night resembles the one before, so it
	// starts from usualCorrelation, which weighs as much as usualWeight nights.
	usualCorrelation, usualWeight = 0.5, 10.0
	// highestCorrelation keeps a steady climb from being excused as noise.
	highestCorrelation = 0.6
	// outlying is the distance from its level, in standard deviations, beyond which a night counts no more.
	outlying = 4.0
	// slopePenalty keeps the second test, for a steady climb, from adding false changes.
	slopePenalty = 10
)

// fit is a history divided into levels.
type fit struct {
	values    []float64
	bounds    []int     // where each level starts, and where the last ends
	medians   []float64 // of each level
	residuals []float64 // each value less its level's median
}

func fitLevels(values []float64, bounds []int) fit {
	f := fit{values: values, bounds: bounds, residuals: make([]float64, 0, len(values))}
	for i, to := range bounds[1:] {
		level := values[bounds[i]:to]
		f.medians = append(f.medians, stats.Median(level))
		for _, value := range level {
			f.residuals = append(f.residuals, value-f.medians[i])
		}
	}
	return f
}

// stepP tests the step into level i with a t-test for autocorrelated noise. The p-value
// is multiplied by the number of places that were open to the step, and so may be above 1.
func (f fit) stepP(i int) float64 {
	from, at, to := f.bounds[i-1], f.bounds[i], f.bounds[i+1]
	n := f.noiseAround(at)
	before, after := f.medians[i-1]+n.mean(f.residuals[from:at]), f.medians[i]+n.mean(f.residuals[at:to])
	places := float64(len(f.values) - 2*shortestLevel + 1)
	if nearer(f.values[from:at], before, after) < shortestLevel || nearer(f.values[at:to], after, before) < shortestLevel {
		return places // a level of outliers
	}
	if n.variance == 0 {
		return 0
	}
	// A step hides the drift that it was fitted to, and a real one looks like drift when it is left out.
	without := fitLevels(f.values, slices.Concat(f.bounds[:i], f.bounds[i+1:])).noiseAround(at)
	correlation := (n.correlation + without.correlation) / 2
	// A disturbance that fades over a few nights scatters more than a level does.
	shorter := f.residuals[at:to]
	if at-from < to-at {
		shorter = f.residuals[from:at]
	}
	deviation := max(math.Sqrt(n.variance), 1.25*stats.Median(sizes(shorter)))
	t := math.Abs(after-before) / (deviation * math.Sqrt(stepVariance(at-from, to-at, correlation)))
	return min(2*moremath.TDist{V: n.freedom}.CDF(-t), slopePenalty*slopeP(f.values[from:to], after-before)) * places
}

// slopeP tests whether values climb or fall steadily, with the sign of direction. Around two levels, a climb
// is its own noise however steep it is; around a line it is not. The highest correlation is assumed.
func slopeP(values []float64, direction float64) float64 {
	if len(values) < fewestNights {
		return 1
	}
	const r = highestCorrelation
	n, mean := float64(len(values)), moremath.Mean(values)
	var spread, correlated, carried, slope, squares float64
	for i, value := range values {
		x := float64(i) - (n-1)/2
		spread, slope = spread+x*x, slope+x*(value-mean)
		correlated, carried = correlated+x*(x+2*carried), r*(carried+x)
	}
	if slope /= spread; slope*direction <= 0 {
		return 1
	}
	for i, value := range values {
		residual := value - mean - slope*(float64(i)-(n-1)/2)
		squares += residual * residual
	}
	if squares == 0 {
		return 0
	}
	variance := squares / max(n/2, n-2*(1+r)/(1-r))
	return 2 * moremath.TDist{V: n - 2}.CDF(-math.Abs(slope)*spread/math.Sqrt(variance*correlated))
}

// nearer counts the values that are nearer to their own level than to the other.
func nearer(values []float64, own, other float64) (count int) {
	for _, value := range values {
		if math.Abs(value-own) < math.Abs(value-other) {
			count++
		}
	}
	return count
}

// noise is how nights scatter around their levels.
type noise struct {
	limit       float64 // to which a residual is cut
	variance    float64
	correlation float64 // of one night with the next
	freedom     float64 // the degrees of freedom of the variance
}

func (n noise) cut(residual float64) float64 { return min(max(residual, -n.limit), n.limit) }

func (n noise) mean(residuals []float64) (mean float64) {
	for _, residual := range residuals {
		mean += n.cut(residual) / float64(len(residuals))
	}
	return mean
}

func (f fit) noiseAround(at int) noise {
	from, to := max(0, at-noiseReach), min(len(f.values), at+noiseReach)
	n := noise{limit: outlierLimit(f.residuals[from:to])}
	var squares, products, levels float64
	for i, end := range f.bounds[1:] {
		start, end := max(from, f.bounds[i]), min(to, end)
		if start >= end {
			continue
		}
		levels++
		mean, last := n.mean(f.residuals[start:end]), 0.0
		for _, residual := range f.residuals[start:end] {
			r := n.cut(residual) - mean
			squares, products, last = squares+r*r, products+r*last, r
		}
	}
	if squares == 0 {
		return n
	}
	// Each fitted level takes up some of the drift, which makes both the correlation and the variance look smaller.
	nights := float64(to - from)
	seen := products / squares
	seen += (levels*(1+seen) + 2*seen) / nights
	n.correlation = min(max(0, (nights*seen+usualWeight*usualCorrelation)/(nights+usualWeight)), highestCorrelation)
	n.freedom = nights - levels
	n.variance = squares / max(nights/2, nights-levels*(1+n.correlation)/(1-n.correlation))
	return n
}

func sizes(residuals []float64) []float64 {
	sorted := make([]float64, len(residuals))
	for i, residual := range residuals {
		sorted[i] = math.Abs(residual)
	}
	slices.Sort(sorted)
	return sorted
}

// outlierLimit goes by the upper quartile of the residuals' sizes, which is 1.15 standard deviations of normal noise.
func outlierLimit(residuals []float64) float64 {
	if quartile := sizes(residuals)[len(residuals)*3/4]; quartile > 0 {
		return outlying * quartile / 1.15
	}
	return math.Inf(1) // in a count that is mostly the same, the exceptions are all the noise there is
}

// stepVariance is the variance of the difference between the means of two adjoining
// stretches of nights, for autoregressive noise with a variance of 1.
func stepVariance(before, after int, correlation float64) float64 {
	a, b, r := float64(before), float64(after), correlation
	ofSum := func(n float64) float64 { return n*(1+r)/(1-r) - 2*r*(1-math.Pow(r, n))/((1-r)*(1-r)) }
	shared := ofSum(a+b) - ofSum(a) - ofSum(b)
	return ofSum(a)/(a*a) + ofSum(b)/(b*b) - shared/(a*b)
}
