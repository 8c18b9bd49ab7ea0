package message

import (
	"math"

	"github.com/perfrun/perfrun/internal/scenario"
)

// Skew has some devices send more than others. The device of a message is then drawn from the seed,
// its gateway and its ordinal alone, so that no one keeps a count for each device.
//
// The standard library's Zipf has no exponent up to 1, and cannot start again at any ordinal.
type Skew struct {
	seed     uint64
	exponent float64
	hot      uint32 // devices; 0 for Zipf
	share    float64
}

// Skewed is the layout with a workload's keys, which may be nil.
func (l Layout) Skewed(keys *scenario.Keys, seed uint64) Layout {
	switch {
	case keys == nil:
	case keys.Zipf != nil:
		l.Skew = &Skew{seed: seed, exponent: *keys.Zipf}
	default:
		l.Skew = &Skew{seed: seed, hot: uint32(keys.HotDevices(scenario.Count(l.Devices))), share: keys.Share}
	}
	return l
}

// Picker draws the devices of one gateway of a skewed layout.
type Picker struct {
	gateway, gateways, devices uint32
	stream                     uint64

	// A hot share has these, which are of this gateway.
	hot                   uint32
	hotWeight, coldWeight float64

	// Under Zipf, the gateway's nth device weighs (offset+n)^-exponent.
	exponent, offset       float64
	lowest, first, highest float64 // values of area: all draws, and where the first device's end
	sure                   float64 // a draw no further below its device than this needs no test
}

// Picker needs a layout with a Skew.
func (l Layout) Picker(gateway uint32) Picker {
	s := l.Skew
	p := Picker{gateway: gateway, gateways: l.Gateways, devices: l.DevicesOf(gateway), stream: scramble(scramble(s.seed) + uint64(gateway))}
	if s.hot > 0 {
		if gateway < s.hot {
			p.hot = (s.hot-gateway-1)/l.Gateways + 1
		}
		p.hotWeight = s.share * float64(p.hot) / float64(s.hot)
		p.coldWeight = (1 - s.share) * float64(p.devices-p.hot) / float64(l.Devices-s.hot)
		return p
	}
	p.exponent, p.offset = s.exponent, float64(gateway+1)/float64(l.Gateways)
	p.first, p.highest = p.area(p.offset+0.5), p.area(p.offset+float64(p.devices)-0.5)
	p.lowest = p.first - p.height(p.offset)
	p.sure = p.offset + 1 - p.areaInverse(p.area(p.offset+1.5)-p.height(p.offset+1))
	return p
}

// Weight is in proportion to the messages of the gateway's devices.
func (p *Picker) Weight() (sum float64) {
	if p.offset == 0 {
		return p.hotWeight + p.coldWeight
	}
	const summed = 16 // the rest is an integral, with the first correction of Euler and Maclaurin
	for n := range min(p.devices, summed) {
		sum += p.height(p.offset + float64(n))
	}
	if from, to := p.offset+summed-0.5, p.offset+float64(p.devices)-0.5; p.devices > summed {
		sum += p.area(to) - p.area(from) - p.exponent*(p.height(from)/from-p.height(to)/to)/24
	}
	return sum
}

// Device is that of the gateway's message with this ordinal.
func (p *Picker) Device(ordinal uint64) uint32 {
	draw := scramble(p.stream + ordinal*golden)
	if p.offset == 0 {
		first, count := p.hot, p.devices-p.hot
		if count == 0 || fraction(draw)*(p.hotWeight+p.coldWeight) < p.hotWeight {
			first, count = 0, p.hot
		}
		return p.gateway + (first+uint32(scramble(draw)>>32*uint64(count)>>32))*p.gateways
	}
	// Rejection-inversion, after Hörmann and Derflinger: nearly every first draw is kept.
	for ; ; draw = scramble(draw) {
		area := p.lowest + fraction(draw)*(p.highest-p.lowest)
		if area <= p.first || p.devices == 1 {
			return p.gateway
		}
		x := p.areaInverse(area)
		n := min(max(math.Floor(x-p.offset+0.5), 1), float64(p.devices-1))
		if at := p.offset + n; at-x <= p.sure || area >= p.area(at+0.5)-p.height(at) {
			return p.gateway + uint32(n)*p.gateways
		}
	}
}

func (p *Picker) height(x float64) float64 { return math.Pow(x, -p.exponent) }

// nearOne is where an exponent counts as 1, whose integral is the logarithm.
const nearOne = 1e-6

// area is the integral of height from 1 to x.
func (p *Picker) area(x float64) float64 {
	if power := 1 - p.exponent; math.Abs(power) > nearOne {
		return math.Expm1(power*math.Log(x)) / power
	}
	return math.Log(x)
}

func (p *Picker) areaInverse(area float64) float64 {
	if power := 1 - p.exponent; math.Abs(power) > nearOne {
		area = math.Log(max(1+power*area, 0)) / power
	}
	return math.Exp(area)
}

const golden = 0x9e3779b97f4a7c15

// scramble is one step of SplitMix64.
func scramble(x uint64) uint64 {
	x += golden
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// fraction is from 0 up to 1.
func fraction(draw uint64) float64 { return float64(int64(draw>>11)) / (1 << 53) }
