package message

import (
	"math"
	"testing"

	"github.com/perfrun/perfrun/internal/scenario"
)

// The weights of all devices, written out, are the reference for the gateways' weights and for their draws.
func TestSkewFollowsItsDistribution(t *testing.T) {
	const devices, gateways, draws = 301, 7, 40_000
	all := []scenario.Keys{{Hot: 0.01, Share: 0.5}, {Hot: 0.3, Share: 0.9}}
	for _, exponent := range []float64{0, 0.5, 0.99, 1, 1.1, 2, 5} {
		all = append(all, scenario.Keys{Zipf: &exponent})
	}
	for _, keys := range all {
		weight := func(device uint32) float64 {
			if hot := float64(keys.HotDevices(devices)); keys.Zipf == nil && float64(device) < hot {
				return keys.Share / hot
			} else if keys.Zipf == nil {
				return (1 - keys.Share) / (devices - hot)
			}
			return math.Pow(float64(device+1)/gateways, -*keys.Zipf)
		}
		layout := NewLayout(devices, gateways, 1).Skewed(&keys, 1)
		for gateway := range uint32(gateways) {
			picker, drawn, sum := layout.Picker(gateway), map[uint32]float64{}, 0.0
			for ordinal := range uint64(draws) {
				drawn[picker.Device(ordinal)]++
			}
			for device := gateway; device < devices; device += gateways {
				sum += weight(device)
			}
			if math.Abs(picker.Weight()/sum-1) > 1e-6 {
				t.Errorf("%v: gateway %d weighs %v, want %v", keys, gateway, picker.Weight(), sum)
			}
			for device := gateway; device < devices; device += gateways {
				if want := draws * weight(device) / sum; math.Abs(drawn[device]-want) > 4.5*math.Sqrt(want)+2 {
					t.Errorf("%v: device %d was drawn %v times, want about %.0f", keys, device, drawn[device], want)
				}
				delete(drawn, device)
			}
			if len(drawn) > 0 {
				t.Errorf("%v: gateway %d drew the devices of others: %v", keys, gateway, drawn)
			}
		}
	}
}

func TestSkewHoldsAtTheLimits(t *testing.T) {
	for _, keys := range []scenario.Keys{{Zipf: new(0.0)}, {Zipf: new(1.0)}, {Zipf: new(5.0)}, {Hot: 1e-12, Share: 1}} {
		for _, gateways := range []int64{1, 10_000_000} {
			layout := NewLayout(1e9, gateways, 1).Skewed(&keys, 1)
			for _, gateway := range []uint32{0, layout.Gateways - 1} {
				picker := layout.Picker(gateway)
				for ordinal := range uint64(1000) {
					if device := picker.Device(ordinal << 30); device >= 1e9 || device%layout.Gateways != gateway || !(picker.Weight() >= 0) {
						t.Fatalf("%v: gateway %d of %d weighs %v and drew %d", keys, gateway, gateways, picker.Weight(), device)
					}
				}
			}
		}
	}
}
