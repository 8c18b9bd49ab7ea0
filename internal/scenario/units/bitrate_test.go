package units

import "testing"

func TestBitrate(t *testing.T) {
	for text, want := range map[string]int64{
		"20Mbit": 20e6, "1.5 gbit/s": 1.5e9, "500kbps": 500e3, "9600bit": 9600,
		"20": 0, "20M": 0, "20MB": 0, "20MBps": 0, "20MB/s": 0, "-1Mbit": 0, "1,5Mbit": 0,
	} {
		if got, err := Bitrate(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s is %d, %v; want %d", text, got, err, want)
		}
	}
}

func FuzzBitrateReadsWhatItWrites(f *testing.F) {
	f.Add("1.5 Mbit/s")
	f.Add("9e6Gbps")
	f.Fuzz(func(t *testing.T, text string) {
		bits, err := Bitrate(text)
		if err != nil {
			return
		}
		if again, err := Bitrate(FormatBitrate(bits)); bits < 0 || again != bits || err != nil {
			t.Errorf("%q is %d, and then %d, %v", text, bits, again, err)
		}
	})
}
