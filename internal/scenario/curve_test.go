package scenario

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/testenv/property"
)

func TestACurvesTimeIsTheInverseOfItsCount(t *testing.T) {
	rates := rapid.SampledFrom([]PerSecond{0, 0.5, 100, 100.001, 1e6})
	millis := rapid.Map(rapid.IntRange(1, 5000), func(n int) Duration { return Duration(n) * Duration(time.Millisecond) })
	property.Check(t, func(t *rapid.T) {
		shape := Shape{{Rate: new(PerSecond(1)), For: Duration(time.Second)}}
		length := time.Second
		for range rapid.IntRange(0, 5).Draw(t, "segments") {
			s := Segment{From: new(rates.Draw(t, "from")), To: new(rates.Draw(t, "to")), For: millis.Draw(t, "for")}
			if burst := millis.Draw(t, "burst"); rapid.Bool().Draw(t, "hold") {
				s = Segment{Rate: s.From, For: s.For, Burst: &Burst{Rate: *s.To, For: burst, Every: burst + millis.Draw(t, "calm")}}
			}
			shape, length = append(shape, s), length+s.For.Std()
		}
		c := shape.Curve()
		count := rapid.Float64Range(0, 1).Draw(t, "share") * c.Messages()
		if at := c.Time(count); c.Length() != length || math.Abs(c.Count(at)-count) > 0.002 {
			t.Fatalf("%v lasts %v, and has %v messages at %v, want %v", shape, c.Length(), c.Count(at), at, count)
		}
		from, sending := millis.Draw(t, "start").Std(), millis.Draw(t, "sending").Std()
		if until := c.AfterSending(from, sending); until-from-c.Idle(from, until) != sending {
			t.Fatalf("%v: %v of sending from %v end at %v", shape, sending, from, until)
		}
	})
}
